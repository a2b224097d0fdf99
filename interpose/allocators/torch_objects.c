#include "allocators/torch_objects.h"

#include "allocators/torch_route.h"
#include "base/table.h"
#include "stack/walk.h"

/* A TensorImpl and a StorageImpl begin alike, with a pointer to virtual functions and counts of
 * references, whose width depends on the release. The next word is the one's storage, and the
 * other's data. This is its index: 0 until a tensor has shown it. */
static unsigned first_member;

/* The index is right if the word there leads to a StorageImpl. Some tensors have no storage, so it
 * takes many failures to conclude that the layout is another. */
VT_RARE static unsigned find_first_member(const uint64_t *tensor, const void *library) {
    enum { MOST_TRIES = 1000, VIRTUAL_FUNCTIONS = 16 };
    static unsigned tries;
    static const char *table;
    if (VT_LOAD(tries) >= MOST_TRIES)
        return 0;
    if (!VT_LOAD(table))
        VT_STORE(table, vt_torch_symbol(library, "_ZTVN3c1011StorageImplE"));
    for (unsigned i = 2; VT_LOAD(table) && i <= 3; i++) {
        const char *found;
        if (vt_copy_if_readable(&found, tensor[i], sizeof found) &&
            found == VT_LOAD(table) + VIRTUAL_FUNCTIONS) {
            VT_STORE(first_member, i);
            return i;
        }
    }
    __atomic_add_fetch(&tries, 1, __ATOMIC_RELAXED);
    return 0;
}

uint64_t vt_torch_storage(vt_torch_tensor tensor, const void *library) {
    unsigned index = VT_LOAD(first_member) ?: find_first_member(tensor, library);
    const uint64_t *storage = index ? ((const uint64_t *const *)tensor)[index] : NULL;
    return storage ? storage[index] : 0;
}

/* Nothing tells us when a node is freed, so they are kept in two generations, by their addresses.
 * A value is a stack's ref below the node's fingerprint. */
static VT_PER_PROCESS struct vt_table young, old;

/* Some nodes are made where we do not see it, perhaps at a freed one's address. A node's first
 * words hold its type and its serial number, and do not change, but for the counts of references
 * in the second. */
static uint64_t fingerprint(const uint64_t *node) {
    return vt_fold(node[0] ^ node[2], node[3] ^ 0x9e3779b97f4a7c15) >> 32;
}

vt_ref vt_torch_node_stack(const void *node, bool last_time) {
    uint64_t key = (uintptr_t)node;
    uint64_t value = last_time ? vt_table_exchange(&young, key, 0) : vt_table_get(&young, key);
    value = value ?: vt_table_get(&old, key);
    return value >> 32 == fingerprint(node) ? (vt_ref)value : 0;
}

static void age_beyond(size_t count) {
    if (young.count < count)
        return;
    free(old.slots);
    old = young;
    young = (struct vt_table){0};
}

void vt_torch_node_keep(const void *node, vt_ref stack) {
    age_beyond(1 << 19);
    (void)vt_table_exchange(&young, (uintptr_t)node, fingerprint(node) << 32 | stack);
}

void vt_torch_nodes_age(void) {
    age_beyond(1 << 13);
}
