/* Reports get posted in public: no path in them may show a home folder or a user's name. */
#ifndef VT_PRIVACY_H
#define VT_PRIVACY_H

#include "ledger/read.h"

/* What must not show. Each may be NULL. */
struct vt_private {
    const char *cwd, *home, *user;
};

/* That of the process that wrote the ledger. */
struct vt_private vt_private_of(const struct vt_ledger *ledger);

/* A source file's path within Python's packages or below the working directory, and for any other
 * its name alone. */
const char *vt_public_path(struct vt_private private, const char *path);

#endif
