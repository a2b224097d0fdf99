/* `vramtrack top`: what is watched, and what of it is shown. */
#ifndef VT_TOP_H
#define VT_TOP_H

#include "top/watch.h"

/* One process on one GPU, or on the host. */
struct vt_subject {
    struct vt_watch *watch;
    int device;
};

struct vt_top {
    const char *path; /* a ledger or a folder; NULL: look for processes */
    pid_t root;       /* among its descendants; 0: all of the user's */
    int interval_ms;
    double looked_at;
    struct vt_watch *watches;

    struct vt_subject shown;
    enum vt_by by;
    bool tensors;                     /* list their sites, not the footprint's */
    const struct vt_live_row *chosen; /* NULL: the first */
    bool chosen_among_growing, has_moved;
    int move;   /* rows by which the next drawing moves the choice */
    bool stack; /* show the chosen row's stack */
};

/* Looks for new ledgers now and then, and reads all. On failure, says why. */
bool vt_top_read(struct vt_top *top);

/* The subject so many places after the one that is shown, going round. */
struct vt_subject vt_top_subject(const struct vt_top *top, int step);
int vt_top_count(const struct vt_top *top);

/* Draws with view/screen.h, in about `height` lines. The chosen row starts with "  >". The
 * subject's rows must have been gathered. */
void vt_top_draw(FILE *out, struct vt_top *top, int height, bool interactive);

/* Runs until the user quits. */
bool vt_top_terminal(struct vt_top *top);

/* The graph, in `height` lines. */
void vt_top_graph(FILE *out, const struct vt_watch *watch, const json_t *device, const char *figure,
                  int height);

#endif
