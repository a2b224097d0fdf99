#include "base/groups.h"

void vt_group_join(struct vt_table *groups, const void *owner, struct vt_member *member) {
    struct vt_slot *slot = owner ? vt_table_slot(groups, (uintptr_t)owner) : NULL;
    if (!slot)
        return;
    struct vt_member *first = (struct vt_member *)slot->value;
    DL_APPEND(first, member);
    member->owner = owner;
    vt_table_set(groups, slot, (uintptr_t)first);
}

void vt_group_leave(struct vt_table *groups, struct vt_member *member) {
    struct vt_member *first = member->owner ? vt_group_first(groups, member->owner) : NULL;
    if (!first)
        return;
    DL_DELETE(first, member);
    (void)vt_table_exchange(groups, (uintptr_t)member->owner, (uintptr_t)first);
    member->owner = NULL;
}
