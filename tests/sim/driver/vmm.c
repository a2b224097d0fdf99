/* Physical memory goes with the last of its handles, mappings and exported descriptors. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sim.h"

enum { ON_HOST = 2, FABRIC_HANDLE = 8 };

static int exports;

static void let_go(struct thing *physical) {
    if (--physical->references)
        return;
    struct thing *bound = physical->parent;
    sim_destroy(physical);
    if (bound)
        let_go(bound);
}

static struct thing *hold(enum type type, uint64_t value, struct thing *physical) {
    struct thing *thing = sim_make(type, value, NULL, physical->gpu, physical->kind, 0);
    thing->parent = physical;
    physical->references++;
    return thing;
}

static void drop(struct thing *holder) {
    struct thing *physical = holder->parent;
    sim_destroy(holder);
    let_go(physical);
}

static CUresult make(CUmemGenericAllocationHandle *out, int gpu, enum kind kind, int64_t bytes) {
    struct thing *physical = sim_make(T_PHYSICAL, 0, NULL, gpu, kind, bytes);
    physical->references = 1;
    *out = physical->key.value;
    return 0;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *out, size_t bytes,
                     const CUmemAllocationProp *where, unsigned long long flags) {
    ENTER(ACTION);
    NEED(bytes && bytes % (2 * MIB) == 0 && !flags, INVALID_VALUE);
    int gpu = sim_gpu_at(&where->location);
    NEED(where->requestedHandleTypes != FABRIC_HANDLE, CUDA_ERROR_NOT_PERMITTED);
    if (gpu == HOST)
        return make(out, HOST, PINNED, (int64_t)bytes);
    NEED(gpu >= 0, INVALID_DEVICE);
    NEED(sim_make_room(gpu, (int64_t)bytes), OUT_OF_MEMORY);
    return make(out, gpu, ALLOCATED, (int64_t)bytes);
}

CUresult cuMemGetAllocationGranularity(size_t *out, const CUmemAllocationProp *where,
                                       unsigned option) {
    (void)where, (void)option;
    *out = 2 * MIB;
    return 0;
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *out,
                                                CUmemGenericAllocationHandle handle) {
    ENTER(QUERY);
    const struct thing *physical = FIND(T_PHYSICAL, handle);
    NEED(physical, INVALID_VALUE);
    *out = (CUmemAllocationProp){.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = {ON_HOST, 0}};
    if (physical->gpu != HOST)
        out->location = (CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, sim_ordinal(physical->gpu)};
    return 0;
}

/* Page tables cost SIM_ACCESS bytes on each GPU that is given access, for good. */
CUresult cuMemSetAccess(CUdeviceptr address, size_t bytes, const CUmemAccessDesc *access,
                        size_t count) {
    ENTER(ACTION);
    NEED(bytes && FIND(T_MAPPING, address), INVALID_VALUE);
    for (size_t i = 0; i < count; i++) {
        NEED(sim_gpu_at(&access[i].location) >= 0, INVALID_DEVICE);
        sim_add(sim_gpu_at(&access[i].location), OBJECTS, sim_setting("SIM_ACCESS", 0));
    }
    return 0;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
    ENTER(ACTION);
    NEED(FIND(T_PHYSICAL, handle), INVALID_VALUE);
    let_go(FIND(T_PHYSICAL, handle));
    return 0;
}

CUresult cuMemAddressReserve(CUdeviceptr *out, size_t bytes, size_t alignment, CUdeviceptr hint,
                             unsigned long long flags) {
    (void)alignment, (void)hint, (void)flags;
    ENTER(ACTION);
    NEED(bytes < (size_t)1 << 44, OUT_OF_MEMORY);
    *out = sim_new_address((int64_t)bytes);
    return 0;
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t bytes) {
    return address && bytes ? 0 : INVALID_VALUE;
}

CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags) {
    ENTER(ACTION);
    struct thing *physical = FIND(T_PHYSICAL, handle);
    NEED(physical && !offset && !flags && !FIND(T_MAPPING, address), INVALID_VALUE);
    hold(T_MAPPING, address, physical)->size = (int64_t)bytes;
    if (physical->kind == IMPORTED)
        sim_resize(physical, (int64_t)bytes);
    return 0;
}

CUresult cuMemUnmap(CUdeviceptr address, size_t bytes) {
    ENTER(ACTION);
    NEED(FIND(T_MAPPING, address), INVALID_VALUE);
    for (CUdeviceptr at = address; at < address + bytes; at += 2 * MIB)
        if (FIND(T_MAPPING, at))
            drop(FIND(T_MAPPING, at));
    return 0;
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *out, void *address) {
    ENTER(ACTION);
    EACH(mapping, T_MAPPING) {
        if ((uintptr_t)address - mapping->key.value >= (uint64_t)mapping->size)
            continue;
        mapping->parent->references++;
        *out = mapping->parent->key.value;
        return 0;
    }
    return INVALID_VALUE;
}

void sim_unmap_array(const struct thing *array) {
    if (FIND(T_ARRAY_MAPPING, array))
        drop(FIND(T_ARRAY_MAPPING, array));
}

/* Only whole arrays, as with deferred mapping. */
CUresult cuMemMapArrayAsync(CUarrayMapInfo *operations, unsigned count, CUstream stream) {
    (void)stream;
    ENTER(ACTION);
    for (const CUarrayMapInfo *operation = operations; operation < operations + count;
         operation++) {
        NEED(FIND(T_ARRAY, operation->resource), INVALID_HANDLE);
        sim_unmap_array(operation->resource);
        if (operation->memOperationType == CU_MEM_OPERATION_TYPE_MAP)
            hold(T_ARRAY_MAPPING, (uintptr_t)operation->resource,
                 FIND(T_PHYSICAL, operation->memHandle));
    }
    return 0;
}

TWIN(cuMemMapArrayAsync, cuMemMapArrayAsync_ptsz,
     (CUarrayMapInfo * operations, unsigned count, CUstream stream), (operations, count, stream))

static int64_t inode(int fd) {
    struct stat file;
    return fstat(fd, &file) ? -1 : (int64_t)file.st_ino;
}

CUresult cuMemExportToShareableHandle(void *out, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType type, unsigned long long flags) {
    ENTER(ACTION);
    NEED(FIND(T_PHYSICAL, handle) && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR && !flags,
         INVALID_VALUE);
    int fd = *(int *)out = memfd_create("export", MFD_CLOEXEC);
    hold(T_EXPORT, (uint64_t)fd, FIND(T_PHYSICAL, handle))->size = inode(fd);
    exports++;
    return 0;
}

void sim_check_exports(void) {
    for (struct thing *thing = sim.things; exports && thing;) {
        if (thing->key.type != T_EXPORT || inode((int)thing->key.value) == thing->size) {
            thing = thing->hh.next;
            continue;
        }
        drop(thing);
        exports--;
        thing = sim.things;
    }
}

/* Any descriptor stands for another process's memory, whose size the first mapping gives. */
CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *out, void *shareable,
                                        CUmemAllocationHandleType type) {
    (void)shareable, (void)type;
    ENTER(ACTION);
    IN_CONTEXT;
    return make(out, context->gpu, IMPORTED, 0);
}

CUresult cuMulticastCreate(CUmemGenericAllocationHandle *handle, const void *properties) {
    (void)properties;
    ENTER(ACTION);
    return make(handle, HOST, HIDDEN, 0);
}

CUresult cuMulticastAddDevice(CUmemGenericAllocationHandle handle, CUdevice device) {
    ENTER(ACTION);
    NEED(FIND(T_PHYSICAL, handle) && sim_gpu(device) >= 0, INVALID_VALUE);
    FIND(T_PHYSICAL, handle)->kind = HIDDEN; /* an imported one, too, has no memory of its own */
    return 0;
}

CUresult cuMulticastBindMem(CUmemGenericAllocationHandle multicast, size_t at,
                            CUmemGenericAllocationHandle memory, size_t offset, size_t bytes,
                            unsigned long long flags) {
    (void)at, (void)offset, (void)bytes, (void)flags;
    ENTER(ACTION);
    NEED(FIND(T_PHYSICAL, multicast) && FIND(T_PHYSICAL, memory), INVALID_VALUE);
    FIND(T_PHYSICAL, multicast)->parent = FIND(T_PHYSICAL, memory);
    FIND(T_PHYSICAL, memory)->references++;
    return 0;
}
