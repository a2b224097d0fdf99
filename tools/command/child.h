/* Runs a process tree behind the library, with a folder for its ledgers. Failures print their
 * cause. */
#ifndef VT_CHILD_H
#define VT_CHILD_H

#include "command/supervise.h"

struct vt_child {
    const char *id;        /* from vt_new_run_id */
    const char *kept_file; /* one that the caller will write, and that may be open already */
    const char *name;      /* the program's */
    const char *folder;    /* private, for the ledgers */
    struct vt_roster roster;
    struct vt_outcome outcome;
    bool keep; /* the folder holds something that is in no report */
};

/* Returns a text that tells this run from all others, on any host. */
const char *vt_new_run_id(void);

/* The real path of the library that belongs to this command, or NULL. */
const char *vt_find_library(void);

/* LD_PRELOAD splits at spaces and colons, and has no way to quote them. */
bool vt_fits_preload(const char *path);

/* Returns when the program has ended, as vt_supervise does. False if it was not tried. */
bool vt_child_run(struct vt_child *child, char *const *argv);

/* Removes the folder, or says where it is if it is to be kept. */
void vt_child_clean(const struct vt_child *child);

#endif
