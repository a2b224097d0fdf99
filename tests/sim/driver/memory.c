/* Plain, managed, pinned and imported blocks, and arrays. */
#include "sim.h"

enum { ALIGNMENT = 512 };

static int64_t page_size(void) {
    return sim_setting("SIM_PAGE", 2 << 20);
}

/* Pages hold their whole size as rounding, and each block in them moves its bytes to allocated. */
static CUresult allocate(CUdeviceptr *out, size_t size, bool low) {
    static uint64_t next_low = 2 << 20;
    IN_CONTEXT;
    TRY(sim_unsafe());
    NEED(size, INVALID_VALUE);
    NEED(size < (size_t)1 << 60, OUT_OF_MEMORY);
    int64_t bytes = (int64_t)size, whole = sim_round_up(bytes, page_size());
    struct thing **shared = &sim.gpus[context->gpu].shared_page, *pages = *shared;
    bool small = bytes <= page_size() / 2 && sim_setting("SIM_SHARE", 1) && !low;
    if (!small || !pages || pages->parent != context || pages->size + bytes > pages->bytes) {
        NEED(sim_make_room(context->gpu, whole), OUT_OF_MEMORY);
        pages = sim_make(T_PAGE, low ? next_low : sim_new_address(whole), NULL, context->gpu,
                         ROUNDING, whole);
        next_low += low ? (uint64_t)whole : 0;
        pages->parent = context;
        if (small)
            *shared = pages;
    }
    *out = pages->key.value + (uint64_t)pages->size;
    sim_make(T_PLAIN, *out, context, context->gpu, ALLOCATED, bytes)->parent = pages;
    sim_add(context->gpu, ROUNDING, -bytes);
    pages->size += sim_round_up(bytes, ALIGNMENT);
    pages->references++;
    return 0;
}

void sim_free_block(struct thing *block) {
    if (block->key.type == T_PLAIN) {
        struct thing *pages = block->parent;
        sim_add(block->gpu, ROUNDING, block->bytes);
        if (!--pages->references) {
            if (sim.gpus[block->gpu].shared_page == pages)
                sim.gpus[block->gpu].shared_page = NULL;
            sim_return_address(pages->key.value, pages->bytes);
            sim_destroy(pages);
        }
    }
    if (block->key.type == T_BLOCK)
        sim_return_address(block->key.value, block->bytes);
    if (block->key.type == T_ARRAY) {
        sim_add(block->gpu, HIDDEN, -block->size);
        sim_unmap_array(block);
    }
    sim_destroy(block);
}

CUresult cuMemAlloc_v2(CUdeviceptr *out, size_t bytes) {
    ENTER(ACTION);
    return allocate(out, bytes, false);
}

CUresult cuMemAlloc(CUdeviceptr_v1 *out, unsigned bytes) {
    ENTER(ACTION);
    CUdeviceptr address;
    TRY(allocate(&address, bytes, true));
    *out = (CUdeviceptr_v1)address;
    return 0;
}

CUresult cuMemAllocPitch_v2(CUdeviceptr *out, size_t *pitch, size_t width, size_t height,
                            unsigned element) {
    ENTER(ACTION);
    NEED(element == 4 || element == 8 || element == 16, INVALID_VALUE);
    *pitch = (size_t)sim_round_up((int64_t)width, ALIGNMENT);
    return allocate(out, *pitch * height, false);
}

CUresult cuMemAllocPitch(CUdeviceptr_v1 *out, unsigned *pitch, unsigned width, unsigned height,
                         unsigned element) {
    (void)element;
    *pitch = (unsigned)sim_round_up(width, ALIGNMENT);
    return cuMemAlloc(out, *pitch * height);
}

static CUresult free_thing(struct thing *thing) {
    NEED(thing, INVALID_VALUE);
    if (thing->references-- <= 0)
        sim_free_block(thing);
    return 0;
}

CUresult cuMemFree_v2(CUdeviceptr address) {
    ENTER(ACTION);
    TRY(sim_unsafe());
    struct thing *block = FIND(T_PLAIN, address);
    if (!block)
        block = FIND(T_BLOCK, address);
    if (!block)
        return address ? sim_free_pooled(address) : 0;
    return block->kind == PINNED ? INVALID_VALUE : free_thing(block);
}

TWIN(cuMemFree_v2, cuMemFree, (CUdeviceptr_v1 address), (address))

static CUresult other_block(CUdeviceptr *out, enum kind kind, size_t bytes) {
    IN_CONTEXT;
    NEED(bytes, INVALID_VALUE);
    *out = sim_new_address((int64_t)bytes);
    sim_make(T_BLOCK, *out, context, kind == PINNED ? HOST : context->gpu, kind, (int64_t)bytes);
    return 0;
}

CUresult cuMemAllocManaged(CUdeviceptr *out, size_t bytes, unsigned flags) {
    ENTER(ACTION);
    NEED(flags, INVALID_VALUE);
    return other_block(out, MANAGED, bytes);
}

CUresult cuMemHostAlloc(void **out, size_t bytes, unsigned flags) {
    (void)flags;
    ENTER(ACTION);
    CUdeviceptr address;
    TRY(other_block(&address, PINNED, bytes));
    *out = (void *)address;
    return 0;
}

TWIN(cuMemHostAlloc, cuMemAllocHost_v2, (void **out, size_t bytes), (out, bytes, 0))
TWIN(cuMemHostAlloc, cuMemAllocHost, (void **out, unsigned bytes), (out, bytes, 0))

CUresult cuMemFreeHost(void *address) {
    ENTER(ACTION);
    struct thing *block = FIND(T_BLOCK, address);
    return free_thing(block && block->kind == PINNED ? block : NULL);
}

CUresult cuMemHostRegister_v2(void *address, size_t bytes, unsigned flags) {
    (void)flags;
    ENTER(ACTION);
    IN_CONTEXT;
    NEED(address && !FIND(T_REGISTERED, address), INVALID_VALUE);
    sim_make(T_REGISTERED, (uintptr_t)address, context, HOST, PINNED, (int64_t)bytes);
    return 0;
}

TWIN(cuMemHostRegister_v2, cuMemHostRegister, (void *address, size_t bytes, unsigned flags),
     (address, bytes, flags))

CUresult cuMemHostUnregister(void *address) {
    ENTER(ACTION);
    return free_thing(FIND(T_REGISTERED, address));
}

/* Another process's memory is named by two numbers: its size, and any id but 0. */
static CUresult open_shared(CUdeviceptr *out, const void *handle) {
    int64_t name[2];
    memcpy(name, handle, sizeof name);
    EACH(block, T_BLOCK) {
        if (block->kind != IMPORTED || block->size != name[1])
            continue;
        block->references++;
        *out = block->key.value;
        return 0;
    }
    TRY(other_block(out, IMPORTED, (size_t)name[0]));
    FIND(T_BLOCK, *out)->size = name[1];
    return 0;
}

CUresult cuIpcOpenMemHandle_v2(CUdeviceptr *out, CUipcMemHandle handle, unsigned flags) {
    (void)flags;
    ENTER(ACTION);
    return open_shared(out, &handle);
}

TWIN(cuIpcOpenMemHandle_v2, cuIpcOpenMemHandle,
     (CUdeviceptr * out, CUipcMemHandle handle, unsigned flags), (out, handle, flags))

CUresult cuIpcCloseMemHandle(CUdeviceptr address) {
    ENTER(ACTION);
    return free_thing(FIND(T_BLOCK, address));
}

CUresult cuMemPoolImportPointer(CUdeviceptr *out, CUmemoryPool pool, CUmemPoolPtrExportData *data) {
    (void)pool;
    ENTER(ACTION);
    return open_shared(out, data);
}

CUresult cuExternalMemoryGetMappedBuffer(CUdeviceptr *out, CUexternalMemory memory,
                                         const CUDA_EXTERNAL_MEMORY_BUFFER_DESC *buffer) {
    (void)memory;
    ENTER(ACTION);
    return other_block(out, IMPORTED, buffer->size);
}

CUresult cuMemGetAddressRange_v2(CUdeviceptr *base, size_t *bytes, CUdeviceptr address) {
    ENTER(QUERY);
    TRY(sim_unsafe());
    const struct thing *block =
        FIND(T_PLAIN, address) ? FIND(T_PLAIN, address) : FIND(T_BLOCK, address);
    NEED(block, NOT_FOUND);
    if (base)
        *base = address;
    if (bytes)
        *bytes = (size_t)block->bytes;
    return 0;
}
