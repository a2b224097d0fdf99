#include "allocators/own.h"

#include "call/tensors.h"
#include "ledger/blocks.h"
#include "ledger/store.h"
#include "vramtrack.h"

enum { OWN_POOLS = 16, NAME_SIZE = 64 };

static struct vt_allocator pools[OWN_POOLS] VT_ALLOCATOR;
static char names[OWN_POOLS][NAME_SIZE];

/* Rows are taken in order and never given back, so this needs no lock. */
static struct vt_allocator *find(const char *name) {
    for (size_t i = 0; i < OWN_POOLS && VT_LOAD(pools[i].name); i++)
        if (!strcmp(names[i], name))
            return &pools[i];
    return NULL;
}

/* NULL if no row is left, or if the name is that of an allocator which we follow ourselves. */
static struct vt_allocator *enrol(const char *name) {
    if (!*name || strlen(name) >= NAME_SIZE || !vt_lock())
        return NULL;
    bool taken = false;
    VT_EACH_ALLOCATOR(other)
        taken |= other->name && !strcmp(other->name, name);
    for (size_t i = 0; !taken && i < OWN_POOLS; i++) {
        if (pools[i].name)
            continue;
        memcpy(names[i], name, strlen(name) + 1);
        pools[i].api = "vramtrack_block_add";
        VT_STORE(pools[i].name, names[i]);
        taken = true;
    }
    vt_unlock();
    return find(name);
}

int vt_own_add(const char *name, int ordinal, const void *address, size_t bytes,
               const char *label) {
    if (!name || !address || bytes > (size_t)1 << 56 || ordinal < VT_HOST ||
        ordinal >= VT_MAX_DEVICES)
        return VRAMTRACK_INVALID;
    struct vt_tensor block = {.allocator = find(name) ?: enrol(name),
                              .ordinal = ordinal,
                              .address = address,
                              .bytes = (int64_t)bytes,
                              .label = label};
    if (!block.allocator)
        return vt_tracking() ? VRAMTRACK_INVALID : VRAMTRACK_UNKNOWN;
    if (!bytes || !vt_tensors_followed(ordinal))
        return VRAMTRACK_OK;
    (void)vt_segment_adopt(block.allocator, address, NULL);
    return vt_tensor_add(&block) ? VRAMTRACK_OK : VRAMTRACK_UNKNOWN;
}

int vt_own_remove(const char *name, const void *address) {
    if (!name)
        return VRAMTRACK_INVALID;
    const struct vt_allocator *allocator = find(name);
    if (allocator)
        (void)vt_tensor_remove(allocator, address);
    return allocator ? VRAMTRACK_OK : VRAMTRACK_INVALID;
}
