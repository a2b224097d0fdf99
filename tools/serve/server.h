/* The HTTP side of `vramtrack serve`. */
#ifndef VT_SERVE_SERVER_H
#define VT_SERVE_SERVER_H

#include "serve/reader.h"

/* Says where it listens, and answers until SIGINT or SIGTERM ends the command. A `port` of 0 takes
 * any free one. It returns only on failure, having said why. */
void vt_serve(struct vt_reader *reader, const char *address, int port);

#endif
