/* The simulated driver's insides. One lock guards everything. */
#ifndef SIM_H
#define SIM_H

#include <stdlib.h>
#include <string.h>
#include <uthash.h>

#include "cuda_api.h"

enum {
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    NOT_INITIALIZED = 3,
    DEINITIALIZED = 4,
    NO_DEVICE = 100,
    INVALID_DEVICE = 101,
    INVALID_CONTEXT = 201,
    INVALID_HANDLE = 400,
    NOT_FOUND = 500,
    NOT_READY = 600,
    CONTEXT_IS_DESTROYED = 709,
    CAPTURE_UNSUPPORTED = 900,
    CAPTURE_INVALIDATED = 901
};

enum { MAX_GPUS = 16, HOST = MAX_GPUS, PROCESSORS = 20, THREADS_EACH = 1024 };

enum kind {
    ALLOCATED,
    ROUNDING,
    POOL_CACHE,
    CONTEXT,
    CODE,
    LOCAL_MEMORY,
    GRAPHS,
    OBJECTS,
    HIDDEN,
    MANAGED,
    PINNED,
    IMPORTED,
    KINDS /* the last three are outside the footprint */
};

enum type {
    T_CONTEXT,
    T_GREEN,
    T_PLAIN,
    T_PAGE,
    T_BLOCK,
    T_REGISTERED,
    T_ARRAY,
    T_POOL,
    T_POOLED,
    T_PHYSICAL,
    T_MAPPING,
    T_ARRAY_MAPPING,
    T_EXPORT,
    T_CODE,
    T_KERNEL,
    T_FUNCTION,
    T_LOADED,
    T_STREAM,
    T_EVENT,
    T_RESOURCE,
    T_GRAPH,
    T_NODE,
    T_EXEC,
    T_GRAPH_BLOCK
};

/* Anything that the driver hands out. Its `bytes` of `kind` are in the books while it lives. */
struct thing {
    struct {
        uint64_t type, value; /* an address, or the thing's own for a handle */
    } key;
    int gpu; /* as NVML counts; or HOST */
    enum kind kind;
    int64_t bytes;
    struct thing *context; /* whose end destroys it */
    struct thing *parent;
    int references;
    bool ended; /* a primary context that is not active; a destroyed pool that lingers */
    union {
        struct {
            unsigned long long id;
            size_t stack, own_stack, heap; /* own: the part that the context came with */
            struct thing *local;
        } ctx;
        struct {
            int64_t used, reserved, limit, most_used, most_reserved, last_size;
            uint64_t threshold;
            enum kind kind;
        } pool;
        struct {
            int64_t code, kernel, eager, local;
            bool library;
        } image;
        struct {
            int64_t cost, memory, nodes, id;
        } graph;
        struct {
            struct thing *graph;
            unsigned mode;
            void *thread;
            bool broken;
            int64_t busy_in; /* see events.c */
        } capture;
        int64_t size;
        char *name;
    };
    UT_hash_handle hh;
};

struct gpu {
    int64_t books[KINDS], at_peak[KINDS], max[KINDS], peak, taken_back, neighbour;
    int contexts;
    struct thing *primary, *default_pool, *pool, *shared_page;
};

extern struct sim {
    struct gpu gpus[MAX_GPUS + 1];
    int count, visible, order[MAX_GPUS]; /* from CUDA's ordinals to NVML's indexes */
    bool initialized, deinitialized, checkpointed;
    int opener; /* the thread that called cuInit */
    struct thing *things;
} sim;

enum { QUERY, ACTION, ANY_TIME };

/* Locks until the function returns, and returns at once if the call is to fail. */
#define ENTER(how)                                                                                 \
    __attribute__((cleanup(sim_leave), unused)) const char *entered = __func__;                    \
    TRY(sim_enter(__func__, how))

#define TRY(call)                                                                                  \
    do {                                                                                           \
        CUresult failure_ = (call);                                                                \
        if (failure_)                                                                              \
            return failure_;                                                                       \
    } while (0)

#define NEED(condition, error) TRY((condition) ? 0U : (unsigned)(error))

/* Declares `context`, the thread's current one. */
#define IN_CONTEXT                                                                                 \
    struct thing *context = sim_current();                                                         \
    NEED(context, INVALID_CONTEXT);                                                                \
    NEED(!context->ended, CONTEXT_IS_DESTROYED)

#define EACH(item, wanted)                                                                         \
    for (struct thing *item = sim.things, *next_; item && (next_ = item->hh.next, 1);              \
         item = next_)                                                                             \
        if (item->key.type == (wanted))

/* A second name for the same function, at an address of its own, as in the real driver. */
#define TWIN(name, twin, parameters, arguments)                                                    \
    CUresult twin parameters {                                                                     \
        return name arguments;                                                                     \
    }

CUresult sim_enter(const char *function, int how);
void sim_leave(const char **function);

int64_t sim_setting(const char *name, int64_t otherwise);
bool sim_setting_is(const char *name, const char *value);
void sim_uuid(int gpu, char bytes[16]);
int sim_gpu(CUdevice ordinal);                 /* -1 if there is none */
int sim_gpu_at(const CUmemLocation *location); /* also HOST */
int sim_ordinal(int gpu);
int64_t sim_footprint(int gpu);
int64_t sim_free_bytes(int gpu);

void sim_add(int gpu, enum kind kind, int64_t bytes);

/* With `value` 0, the thing's address is its handle. */
struct thing *sim_make(enum type type, uint64_t value, struct thing *context, int gpu,
                       enum kind kind, int64_t bytes);
struct thing *sim_find(enum type type, uint64_t value);
#define FIND(type, handle) sim_find(type, (uintptr_t)(handle))
void sim_resize(struct thing *thing, int64_t bytes);
void sim_destroy(struct thing *thing);

static inline int64_t sim_round_up(int64_t bytes, int64_t step) {
    return (bytes + step - 1) / step * step;
}

struct thing *sim_current(void);
uint64_t sim_new_address(int64_t bytes);
void sim_return_address(uint64_t address, int64_t bytes);
bool sim_is_mapped(uint64_t address); /* whether it is ours, and real memory lies behind it */
void sim_free_block(struct thing *block);
CUresult sim_free_pooled(CUdeviceptr address);
void sim_release_pools(int gpu);
bool sim_make_room(int gpu, int64_t bytes);
void sim_unmap_array(const struct thing *array);
void sim_check_exports(void);
void sim_load_libraries(struct thing *context);
CUresult sim_load_kernel(CUfunction function);
CUresult sim_set_stack(struct thing *context, size_t bytes);

/* For a call that may not be made during a capture: invalidates those that it conflicts with. */
CUresult sim_unsafe(void);
struct thing *sim_stream(CUstream handle); /* NULL for the default stream */
void sim_keep_busy(CUstream stream);
void sim_add_node(struct thing *graph);
struct thing *sim_capturing(CUstream stream); /* the graph being captured, or NULL */

#endif
