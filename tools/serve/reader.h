/* Reads the ledgers for the server, in a process of its own.
 *
 * Naming frames fills caches that the command never empties, and a server runs for weeks. So a
 * child does the reading. It keeps its symbols from one answer to the next, and is replaced when it
 * has grown. If it should crash or hang, the server loses only one answer. */
#ifndef VT_SERVE_READER_H
#define VT_SERVE_READER_H

#include <event2/buffer.h>
#include <sys/types.h>

#include "export/export.h"

typedef void vt_writer(FILE *out, const json_t *report, struct vt_export_options options);

struct vt_reader {
    const char *path; /* A file, or a folder of ledgers. If NULL, it looks for processes. */
    pid_t root;       /* The process whose tree is read; with 0, all of the user's processes. */
    bool replay;      /* The file is not a running program's, and its last figures are served. */
    struct vt_export_options options;

    pid_t child; /* 0 while there is none. */
    int socket;
};

/* Reads all ledgers anew, and puts what `write` makes of them into the empty `answer`. On failure,
 * it says why, and the next call tries again with a new child. */
bool vt_reader_ask(struct vt_reader *reader, vt_writer *write, struct evbuffer *answer);

#endif
