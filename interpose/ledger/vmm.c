#include "ledger/vmm.h"

struct physical {
    struct vt_block *block;
    unsigned holds;
};

enum holder { HANDLE, MAPPING, ARRAY };

/* Holds with one key (references to a handle, regions of an array) hang on the first by `next`. */
struct vt_hold {
    struct {
        uint64_t holder, value;
    } key;
    struct physical *physical;
    uint64_t detail; /* a mapping's size; a digest of an array's region */
    struct vt_hold *next;
    UT_hash_handle hh;
};

static VT_PER_PROCESS struct vt_hold *tables[ARRAY + 1];

static struct vt_hold *find(enum holder holder, uint64_t value) {
    struct vt_hold wanted = {.key = {holder, value}}, *hold;
    VT_FIND(tables[holder], &wanted.key, hold);
    return hold;
}

static void insert(struct vt_hold *hold) {
    struct vt_hold *first = find(hold->key.holder, hold->key.value);
    hold->next = first ? first->next : NULL;
    if (first)
        first->next = hold;
    else
        VT_ADD(tables[hold->key.holder], hold);
}

static struct vt_hold *take(struct vt_hold *hold) {
    if (!hold)
        return NULL;
    struct vt_hold *first = find(hold->key.holder, hold->key.value), *second = hold->next;
    if (hold != first) {
        LL_DELETE(first, hold);
    } else {
        HASH_DEL(tables[hold->key.holder], hold);
        if (second)
            VT_ADD(tables[hold->key.holder], second);
    }
    hold->next = NULL;
    return hold;
}

static void add(enum holder holder, uint64_t value, struct physical *physical, uint64_t detail) {
    struct vt_hold *hold = vt_new(sizeof *hold);
    if (!hold)
        return;
    *hold = (struct vt_hold){.key = {holder, value}, .physical = physical, .detail = detail};
    physical->holds++;
    insert(hold);
}

void vt_vmm_drop(struct vt_hold *holds) {
    struct vt_hold *hold, *next;
    LL_FOREACH_SAFE(holds, hold, next) {
        if (!--hold->physical->holds) {
            struct vt_account *account = hold->physical->block->site->account;
            vt_block_unbook(hold->physical->block);
            vt_commit(account);
            free(hold->physical);
        }
        free(hold);
    }
}

void vt_vmm_put_back(struct vt_hold *holds) {
    struct vt_hold *hold, *next;
    LL_FOREACH_SAFE(holds, hold, next)
        insert(hold);
}

const struct vt_block *vt_vmm_last_held(const struct vt_hold *holds) {
    while (holds && holds->physical->holds > 1)
        holds = holds->next;
    return holds ? holds->physical->block : NULL;
}

void vt_vmm_create(uint64_t handle, struct vt_block *block) {
    struct physical *physical = block ? vt_new(sizeof *physical) : NULL;
    if (!physical)
        return;
    physical->block = block;
    add(HANDLE, handle, physical, 0);
}

void vt_vmm_retain(uint64_t handle, uint64_t address) {
    struct vt_hold *hold = find(MAPPING, address);
    for (struct vt_hold *other = tables[MAPPING]; !hold && other; other = other->hh.next)
        if (address - other->key.value < other->detail)
            hold = other;
    if (hold)
        add(HANDLE, handle, hold->physical, 0);
}

void vt_vmm_map(uint64_t handle, uint64_t address, int64_t bytes, int64_t offset) {
    struct vt_hold *hold = find(HANDLE, handle);
    if (!hold)
        return;
    add(MAPPING, address, hold->physical, (uint64_t)bytes);
    struct vt_block *block = hold->physical->block;
    if (block->site->key.kind == VT_IMPORTED && offset + bytes > block->bytes) {
        vt_site_add(block->site, offset + bytes - block->bytes);
        block->bytes = offset + bytes;
        vt_commit(block->site->account);
    }
}

/* A region lets go when the very same one is unmapped or mapped anew; else with its array. */
void vt_vmm_map_array(const CUarrayMapInfo *operation) {
    uint64_t region =
        vt_hash(operation->subresourceType, operation->subresource, sizeof operation->subresource);
    struct vt_hold *old, *handle = find(HANDLE, operation->memHandle);
    LL_SEARCH_SCALAR(find(ARRAY, (uintptr_t)operation->resource), old, detail, region);
    if (handle && operation->memOperationType == CU_MEM_OPERATION_TYPE_MAP)
        add(ARRAY, (uintptr_t)operation->resource, handle->physical, region);
    vt_vmm_drop(take(old));
}

void vt_vmm_drop_array(const void *array) {
    for (struct vt_hold *hold; (hold = find(ARRAY, (uintptr_t)array));)
        vt_vmm_drop(take(hold));
}

bool vt_vmm_import_known(uint64_t handle) {
    struct vt_hold *known = find(HANDLE, handle);
    if (known)
        add(HANDLE, handle, known->physical, 0);
    return known != NULL;
}

void vt_vmm_forget(uint64_t handle) {
    vt_vmm_drop(vt_vmm_take_handle(handle));
}

struct vt_hold *vt_vmm_take_handle(uint64_t handle) {
    return take(find(HANDLE, handle));
}

struct vt_hold *vt_vmm_take_mappings(uint64_t address, uint64_t bytes) {
    struct vt_hold *taken = NULL, *hold, *next;
    uint64_t at = address;
    while (at - address < bytes && (hold = take(find(MAPPING, at)))) {
        at += hold->detail;
        LL_PREPEND(taken, hold);
    }
    if (at - address >= bytes)
        return taken;
    HASH_ITER(hh, tables[MAPPING], hold, next) /* the range has a gap */
        if (hold->key.value - address < bytes) {
            take(hold);
            LL_PREPEND(taken, hold);
        }
    return taken;
}

void vt_vmm_visit(void (*visit)(const struct vt_block *block, uint64_t address, int64_t bytes,
                                void *argument),
                  void *argument) {
    for (const struct vt_hold *hold = tables[MAPPING]; hold; hold = hold->hh.next)
        visit(hold->physical->block, hold->key.value, (int64_t)hold->detail, argument);
}
