/* Programs that serve requests, and leak or only seem to. The variables MEND (the advice has been
 * followed), REQUESTS, WAIT (for input) and END (a signal's number) change what they do. */
#include <signal.h>
#include <time.h>
#include <vramtrack.h>

#include "check.h"

SIM_IMAGE(image, "code=1048576");
enum { MOST = 20000 };

static int64_t now_ms;

/* A request takes a second on a clock of the program's own. The library's calls come here too. */
int clock_gettime(clockid_t clock, struct timespec *time) {
    (void)clock;
    *time = (struct timespec){1000 + now_ms / 1000, now_ms % 1000 * 1000000};
    return 0;
}

static int setting(const char *name, int otherwise) {
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

static void launch(void) {
    OK(cudaSimLaunch(image, "work"));
}

static void start(void) {
    cudaSimRegister(image);
    OK(cudaFree(NULL));
}

static CUdeviceptr load_weights(void) {
    CUdeviceptr weights;
    OK(cuMemAlloc_v2(&weights, 1000 * MIB)); /* @weights */
    return weights;
}

static void work(void) {
    CUdeviceptr scratch;
    OK(cuMemAlloc_v2(&scratch, 4 * MIB)); /* @scratch */
    launch();
    now_ms += 1000;
    OK(cuMemFree_v2(scratch));
}

/* Each request makes one thing, which is destroyed at once, at the exit, or with FORGET
 * never. The weights are never freed. */
static void serve(void *(*make)(void), void (*destroy)(void *)) {
    static void *kept[MOST];
    int count = setting("REQUESTS", 200);
    bool mended = setting("MEND", 0);
    start();
    load_weights();
    for (int i = 0; i < count; i++) {
        void *thing = make();
        work();
        if (mended)
            destroy(thing);
        else
            kept[i] = thing;
    }
    if (setting("WAIT", 0)) {
        puts("served");
        fflush(stdout);
        (void)getchar();
    }
    if (setting("END", 0))
        raise(setting("END", 0));
    for (int i = 0; !mended && !setting("FORGET", 0) && i < count; i++)
        destroy(kept[i]);
}

static void *make_block(void) {
    CUdeviceptr block;
    OK(cuMemAlloc_v2(&block, (size_t)setting("BYTES", 2 * MIB))); /* @allocated */
    return (void *)block;
}

static void *make_managed(void) {
    CUdeviceptr block;
    OK(cuMemAllocManaged(&block, 2 * MIB, 1)); /* @managed */
    return (void *)block;
}

static void free_block(void *block) {
    OK(cuMemFree_v2((CUdeviceptr)block));
}

static void *make_pinned(void) {
    void *block;
    OK(cuMemAllocHost_v2(&block, 2 * MIB)); /* @pinned */
    return block;
}

static void free_pinned(void *block) {
    OK(cuMemFreeHost(block));
}

static void *make_graph(void) {
    CUgraphExec graph;
    OK(cuGraphInstantiateWithFlags(&graph, sim_graph(8 * MIB), 0)); /* @graphs */
    return graph;
}

static void destroy_graph(void *graph) {
    OK(cuGraphExecDestroy(graph));
}

static void *make_stream(void) {
    CUstream stream;
    OK(cuStreamCreate(&stream, 0)); /* @objects */
    return stream;
}

static void destroy_stream(void *stream) {
    OK(cuStreamDestroy_v2(stream));
}

static void *open_handle(void) {
    CUdeviceptr address;
    CUipcMemHandle handle = {0};
    static size_t opened;
    memcpy(&handle, (size_t[]){2 * MIB, ++opened}, 2 * sizeof(size_t));
    OK(cuIpcOpenMemHandle_v2(&address, handle, 1)); /* @imported */
    return (void *)address;
}

static void close_handle(void *address) {
    OK(cuIpcCloseMemHandle((CUdeviceptr)address));
}

static void *make_tensor(void) {
    static CUdeviceptr pool, next;
    if (!pool)
        OK(cuMemAlloc_v2(&pool, 2000 * MIB));
    void *tensor = (void *)(pool + next++ * 2 * MIB);
    vramtrack_block_add("arena", 0, tensor, 2 * MIB, NULL); /* @tensors */
    return tensor;
}

static void free_tensor(void *tensor) {
    vramtrack_block_remove("arena", tensor);
}

#define LEAK(name, make, destroy)                                                                  \
    static void name(void) {                                                                       \
        serve(make, destroy);                                                                      \
    }
LEAK(allocated, make_block, free_block)
LEAK(managed, make_managed, free_block)
LEAK(pinned, make_pinned, free_pinned)
LEAK(graphs, make_graph, destroy_graph)
LEAK(objects, make_stream, destroy_stream)
LEAK(imported, open_handle, close_handle)
LEAK(tensors, make_tensor, free_tensor)

/* One buffer is replaced by a larger one. */
static void extended(void) {
    CUdeviceptr log = 0, longer;
    start();
    for (size_t i = 1; i <= 100; i++) {
        OK(cuMemAlloc_v2(&longer, i * 2 * MIB));
        work();
        if (log)
            OK(cuMemFree_v2(log));
        log = longer;
    }
}

/* It launches nothing and frees nothing. */
static void idle(void) {
    start();
    for (int i = 0; i < 50; i++, now_ms += 1000)
        make_block();
    raise(SIGTERM);
}

/* The loop leaks, and a shorter stage of another kind follows it. */
static void then_more(void) {
    start();
    for (int i = 0; i < 100; i++) {
        make_block();
        work();
    }
    for (int i = 0; i < 20; i++)
        work();
}

/* The driver takes memory that no call shows, for so many requests. Each stream is a reading. */
static void hide_for(int requests) {
    start();
    for (int i = 0; i < 100; i++) {
        sim_hide(0, i < requests ? 2 * MIB : 0);
        destroy_stream(make_stream());
        work();
    }
}

static void hidden(void) {
    hide_for(100);
}

static void hidden_at_first(void) {
    hide_for(40);
}

static void full_cache(void) {
    start();
    for (int i = 0; i < 200; i++) {
        if (i < 150)
            make_block();
        work();
    }
}

static void only_loads(void) {
    CUdeviceptr block;
    start();
    for (size_t i = 0; i < 300; i++, now_ms += 10)
        OK(cuMemAlloc_v2(&block, (1 + i % 7) * MIB));
}

/* Results are gathered through each of three epochs, and dropped after it. */
static void epochs(void) {
    void *results[60];
    start();
    for (int i = 0; i < 3 * 60; i++) {
        for (int j = 0; i && i % 60 == 0 && j < 60; j++)
            free_block(results[j]);
        results[i % 60] = make_block();
        work();
    }
}

static CUdeviceptr open_communicator(void) {
    CUdeviceptr buffers;
    OK(cuMemAlloc_v2(&buffers, 540 * MIB)); /* @communicator */
    return buffers;
}

/* The weights are there from 0 to 10 s and from 20 to 30 s, and it sleeps in between. The request
 * at 30 s leaves a block. Then it asks for more than there is. */
static void sleeps(void) {
    start();
    CUdeviceptr weights = load_weights(), block;
    open_communicator();
    for (int i = 0; i < 10; i++)
        work();
    OK(cuMemFree_v2(weights));
    vramtrack_phase_begin("asleep");
    now_ms += 10000;
    vramtrack_phase_end();
    weights = load_weights();
    for (int i = 0; i < 10; i++)
        work();
    vramtrack_phase_begin("request");
    make_block();
    work();
    vramtrack_phase_end();
    EXPECT(cuMemAlloc_v2(&block, (size_t)1 << 40) == CUDA_ERROR_OUT_OF_MEMORY);
    now_ms += 1000;
    OK(cuMemFree_v2(weights));
}

/* Each bit of `path` chooses a frame, which gives each path a stack of its own. */
static void take_by(unsigned path, int bits, CUdeviceptr *block) {
    if (!bits)
        OK(cuMemAlloc_v2(block, 2 * MIB));
    else if (path & 1)
        take_by(path >> 1, bits - 1, block); /* NOLINT(bugprone-branch-clone) */
    else
        take_by(path >> 1, bits - 1, block);
}

/* 256 sites hold a block in every other second. */
static void many_sites(void) {
    CUdeviceptr blocks[256];
    start();
    load_weights();
    for (int second = 0; second < 80; second++, now_ms += 1000)
        for (unsigned i = 0; i < 256; i++)
            second % 2 ? free_block((void *)blocks[i]) : take_by(i, 8, &blocks[i]);
}

MAIN(SCENARIO(allocated), SCENARIO(managed), SCENARIO(pinned), SCENARIO(graphs), SCENARIO(objects),
     SCENARIO(imported), SCENARIO(tensors), SCENARIO(extended), SCENARIO(idle), SCENARIO(then_more),
     SCENARIO(full_cache), SCENARIO(only_loads), SCENARIO(epochs), SCENARIO(sleeps),
     SCENARIO(many_sites), SCENARIO(hidden), SCENARIO(hidden_at_first))
