/* Things that are grouped by their owner, so that the end of one owner costs no search among the
 * things of all the others. Locked. The groups are a table from each owner to its list. */
#ifndef VT_GROUPS_H
#define VT_GROUPS_H

#include "base/table.h"

/* This must be the first member of the struct that belongs to a group. */
struct vt_member {
    const void *owner; /* NULL while it is in no group */
    struct vt_member *prev, *next;
};

/* The oldest of an owner's things, or NULL if it has none. */
static inline void *vt_group_first(const struct vt_table *groups, const void *owner) {
    return (void *)vt_table_get(groups, (uintptr_t)owner);
}

/* Adds a member that is in no group. With a null owner it stays in none. */
void vt_group_join(struct vt_table *groups, const void *owner, struct vt_member *member);

/* Does nothing to a member that is in no group. */
void vt_group_leave(struct vt_table *groups, struct vt_member *member);

#endif
