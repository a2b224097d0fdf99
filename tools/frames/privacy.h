/* Reports get posted in public: no path in them may show a home folder or a user's name. */
#ifndef VT_PRIVACY_H
#define VT_PRIVACY_H

#include "ledger/read.h"

/* A source file's path within Python's packages or below the program's working directory, and
 * for any other its name alone. */
const char *vt_public_path(const struct vt_ledger *ledger, const char *path);

#endif
