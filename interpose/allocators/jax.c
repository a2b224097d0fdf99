/* JAX's CUDA plugin exports one function, GetPjrtApi, which returns a table of all the others. When
 * JAX looks it up, we find the allocator by the plugin's full symbol table and repoint two of its
 * virtual functions. Every slot is found by the address that it holds, never by its position. */
#include "allocators/bfc.h"
#include "base/image.h"
#include "call/requests.h"
#include "route/lookups.h"
#include "route/pool_list.h"

static struct vt_allocator jax VT_ALLOCATOR = {.name = "jax", .api = "BFCAllocator"};

enum { ALLOCATE, FREE, SIZE, MEMORY_TYPE, VIRTUAL_TABLE, EXECUTE, COMPILE, SYMBOLS };

/* These are set once, before any of the functions below can be called. */
static struct vt_bfc real;
static void (*real_free)(void *pool, void *block);
static void *(*real_execute)(void *arguments), *(*real_compile)(void *arguments);
static const size_t *(*real_get_api)(void);

static void *allocate(void *pool, size_t alignment, size_t bytes, const void *attributes) {
    return vt_bfc_allocate(&jax, &real, pool, alignment, bytes, attributes);
}

static void release(void *pool, void *block) {
    (void)vt_tensor_remove(&jax, block);
    real_free(pool, block);
}

static void *execute(void *arguments) {
    VT_LEND_STACK();
    return real_execute(arguments);
}

/* The compiler allocates buffers to try kernels on. */
static void *compile(void *arguments) {
    VT_LEND_STACK();
    return real_compile(arguments);
}

/* The one slot of a table that holds `function`, or NULL if there is none or more than one. */
static void **slot_of(void **table, size_t size, const void *function) {
    void **found = NULL;
    for (void **slot = table; function && slot < table + size / sizeof *table; slot++) {
        if (*slot == function && found)
            return NULL;
        found = *slot == function ? slot : found;
    }
    return found;
}

/* The table starts with its own size. */
static const size_t *get_api(void) {
    enum { LARGEST = 1 << 16 };
    static void **kept;
    const size_t *api = real_get_api();
    if (VT_LOAD(kept))
        return (const size_t *)kept;
    void **copy = api && *api <= LARGEST ? vt_new(*api) : NULL, **slot;
    if (!copy)
        return api;
    memcpy(copy, api, *api);
    if ((slot = slot_of(copy, *api, real_execute)))
        *slot = execute;
    if ((slot = slot_of(copy, *api, real_compile)))
        *slot = compile;
    VT_STORE(kept, copy);
    return (const size_t *)copy;
}

/* Returns NULL, or why the plugin was left alone. */
static const char *follow(const void *plugin) {
    struct vt_hidden_symbol symbols[SYMBOLS] = {
        [ALLOCATE] = {.name = VT_BFC_ALLOCATE},
        [FREE] = {.name = VT_BFC_FREE},
        [SIZE] = {.name = VT_BFC_SIZE},
        [MEMORY_TYPE] = {.name = VT_BFC_MEMORY_TYPE},
        [VIRTUAL_TABLE] = {.name = "_ZTVN3tsl12BFCAllocatorE"},
        [EXECUTE] = {.name = "_ZN4pjrt29PJRT_LoadedExecutable_ExecuteEP34PJRT_LoadedExecutable_"
                             "Execute_Args"},
        [COMPILE] = {.name = "_ZN4pjrt19PJRT_Client_CompileEP24PJRT_Client_Compile_Args"}};
    vt_image_symbols(plugin, symbols, SYMBOLS);
    if (!symbols[VIRTUAL_TABLE].address)
        return "its CUDA plugin has no symbols for the allocator";
    void **slots[MEMORY_TYPE + 1];
    for (int i = 0; i <= MEMORY_TYPE; i++)
        slots[i] = slot_of(symbols[VIRTUAL_TABLE].address, symbols[VIRTUAL_TABLE].size,
                           symbols[i].address);
    if (!slots[ALLOCATE] || !slots[FREE] || !slots[SIZE])
        return "this release's allocator has other functions";
    real = (struct vt_bfc){*slots[ALLOCATE], *slots[SIZE],
                           slots[MEMORY_TYPE] ? *slots[MEMORY_TYPE] : NULL};
    real_free = *slots[FREE];
    real_execute = symbols[EXECUTE].address;
    real_compile = symbols[COMPILE].address;
    /* In this order, a failure leaves no block whose end we would miss. */
    bool repointed =
        vt_image_repoint(slots[FREE], release) && vt_image_repoint(slots[ALLOCATE], allocate);
    return repointed ? NULL : "its CUDA plugin cannot be changed in memory";
}

static void *answer(void *handle, void *found) {
    static bool taken;
    (void)handle;
    /* The plugins for other devices have the same entry. */
    if (!found || !strstr(basename(vt_image_path(found)), "cuda"))
        return found;
    if (found == VT_LOAD(real_get_api))
        return get_api;
    const char *obstacle = __atomic_exchange_n(&taken, true, __ATOMIC_ACQ_REL)
                               ? "only the first CUDA plugin of a process is followed"
                               : follow(found);
    if (obstacle) {
        vt_tensors_closed(&jax, obstacle);
        return found;
    }
    VT_STORE(real_get_api, found);
    return get_api;
}

static const struct vt_lookup entry VT_LOOKUP = {"GetPjrtApi", answer};
