/* events WHAT COUNT: makes CUDA calls on whichever driver is there, and prints what one step costs.
 * On the idle driver it goes on to print how many questions of each sort a step has added. */
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "../programs/check.h"
#include "pairs.h"
#include "questions.h"

CUresult cuGraphCreate(CUgraph *out, unsigned flags);

enum { BYTES = 512 };

static CUcontext context;

static inline __attribute__((always_inline)) void one_pair(void) {
    CUdeviceptr block;
    OK(cuMemAlloc_v2(&block, BYTES) || cuMemFree_v2(block));
}

/* The questions of a batch that comes after the first, divided among its steps. */
static double asked[3];

static void count_questions(int frames, void (*work)(void)) {
    if (!idle_questions)
        return;
    struct questions before = idle_questions();
    under(frames, work);
    struct questions after = idle_questions();
    asked[0] = (double)(after.about_thread - before.about_thread) / (double)batch;
    asked[1] = (double)(after.about_object - before.about_object) / (double)batch;
    asked[2] = (double)(after.readings - before.readings) / (double)batch;
}

/* Questions are counted before the timing, which may spend the library's budget for readings. */
static double step_of(int frames, void (*work)(void)) {
    under(frames, work);
    count_questions(frames, work);
    return fastest(frames, work, batch);
}

static double pair(void) {
    return step_of(FRAMES - 5, pairs);
}

static double sites(void) {
    return step_of(SITE_FRAMES, visits);
}

static CUdeviceptr *blocks;

/* The next one is fetched ahead, so that this program's own cache miss is not counted. */
static void replacements(void) {
    CUdeviceptr *next = blocks;
    for (long i = 0; i < batch; i++) {
        CUdeviceptr *block = next;
        __builtin_prefetch(next = &blocks[any()]);
        OK(cuMemFree_v2(*block) || cuMemAlloc_v2(block, BYTES));
    }
}

/* Frees any one of COUNT live blocks, and allocates it again. */
static double live(void) {
    blocks = calloc(count, sizeof *blocks);
    for (long i = 0; i < count; i++)
        OK(cuMemAlloc_v2(&blocks[i], BYTES));
    double cost = step_of(FRAMES - 5, replacements);
    for (long i = 0; i < count; i += 2) /* for a test of the books to see */
        OK(cuMemFree_v2(blocks[i]));
    return cost;
}

static CUfunction *kernels;

static void launch_all(void) {
    for (long i = 0, next = 0; i < batch; i++, next = next + 1 < count ? next + 1 : 0)
        OK(cuLaunchKernel(kernels[next], 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    OK(cuCtxSynchronize());
}

/* Launches COUNT empty kernels in turn. */
static double launch(void) {
    char *source = calloc(count + 2, 64), *end = source, name[32];
    end += sprintf(end, ".version 7.0\n.target sm_50\n.address_size 64\n");
    for (long i = 0; i < count; i++)
        end += sprintf(end, ".visible .entry k%ld() { ret; }\n", i);
    CUmodule module;
    OK(cuModuleLoadData(&module, source));
    free(source);
    kernels = calloc(count, sizeof(CUfunction));
    for (long i = 0; i < count; i++) {
        snprintf(name, sizeof name, "k%ld", i);
        OK(cuModuleGetFunction(&kernels[i], module, name));
    }
    return step_of(1, launch_all);
}

static const CUmemPoolProps pool_properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                               .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
static CUstream stream;

static void async_pairs(void) {
    CUdeviceptr block;
    for (long i = 0; i < batch; i++)
        OK(cuMemAllocAsync(&block, BYTES, stream) || cuMemFreeAsync(block, stream));
}

/* A stream-ordered pair, in a process that has COUNT pools. */
static double pooled(void) {
    CUmemoryPool pool;
    OK(cuStreamCreate(&stream, 0));
    for (long i = 1; i < count; i++)
        OK(cuMemPoolCreate(&pool, &pool_properties));
    return step_of(FRAMES - 5, async_pairs);
}

static void load_module(void) {
    CUmodule module;
    CUfunction kernel;
    OK(cuModuleLoadData(&module, ".version 7.0\n.target sm_50\n.visible .entry k() { ret; }\n"));
    OK(cuModuleGetFunction(&kernel, module, "k"));
    OK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
}

static void make_graphs(void) {
    CUgraph graph;
    CUgraphExec executable;
    OK(cuGraphCreate(&graph, 0));
    for (long i = 0; i < batch; i++)
        OK(cuGraphInstantiateWithFlags(&executable, graph, 0) || cuGraphExecDestroy(executable));
}

static void make_streams(void) {
    for (long i = 0; i < batch; i++)
        OK(cuStreamCreate(&stream, 0) || cuStreamDestroy_v2(stream));
}

static double beside_modules(void (*work)(void)) {
    for (long i = 0; i < count; i++)
        load_module();
    batch = 200;
    return step_of(FRAMES - 5, work);
}

/* Making and destroying one, with COUNT modules loaded. */
static double streams(void) {
    return beside_modules(make_streams);
}

static double graphs(void) {
    return beside_modules(make_graphs);
}

/* The whole time for COUNT graphs, with no batch left out. */
static double all_graphs(void) {
    double start = now_ns();
    batch = count;
    make_graphs();
    return now_ns() - start;
}

static void *work(void *unused) {
    OK(cuCtxSetCurrent(context));
    for (int i = 0; i < 5; i++)
        under(FRAMES - 4, pairs);
    return unused;
}

static void all_threads(void) {
    pthread_t threads[64];
    for (long i = 0; i < count; i++)
        OK(pthread_create(&threads[i], NULL, work, NULL));
    for (long i = 0; i < count; i++)
        OK(pthread_join(threads[i], NULL));
}

/* Time passed for each pair, when COUNT threads make them at once. */
static double threads(void) {
    EXPECT(count <= 64);
    return fastest(1, all_threads, 5 * batch * count);
}

static double resident(void) {
    char text[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    EXPECT(file && fgets(text, sizeof text, file) && !fclose(file));
    return strtod(strchr(text, ' '), NULL) * (double)sysconf(_SC_PAGESIZE);
}

/* Resident bytes for each of COUNT live blocks. */
static double bytes_for_blocks_of(size_t size) {
    CUdeviceptr block;
    double before = 0;
    for (long i = 0; i <= count; i++) {
        OK(cuMemAlloc_v2(&block, size));
        before = i ? before : resident();
    }
    return (resident() - before) / (double)count;
}

static double small_blocks(void) {
    return bytes_for_blocks_of(BYTES);
}

/* Each shares a page with the next, and every such page needs a record too. */
static double large_blocks(void) {
    return bytes_for_blocks_of(2 * MIB + BYTES);
}

/* Resident bytes that COUNT events add, once a tenth as many have filled the timeline. */
static double growth(void) {
    double before = 0;
    batch = count / 20;
    for (int i = 0; i <= 10; i++) {
        under(FRAMES - 5, pairs);
        before = i ? before : resident();
    }
    return resident() - before;
}

static void one_life(void) {
    CUmemoryPool pool;
    OK(cuMemPoolCreate(&pool, &pool_properties) || cuMemPoolDestroy(pool));
    OK(cuStreamCreate(&stream, 0));
    load_module();
    OK(cuDevicePrimaryCtxRelease_v2(0) || cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
}

/* Resident bytes after COUNT lives of a context, each with a pool, a stream and a module. */
static double lives(void) {
    for (long i = 0; i < count; i++)
        one_life();
    return resident();
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        double (*run)(void);
    } rows[] = {SCENARIO(pair),         SCENARIO(live),    SCENARIO(sites),
                SCENARIO(launch),       SCENARIO(threads), SCENARIO(small_blocks),
                SCENARIO(large_blocks), SCENARIO(growth),  SCENARIO(pooled),
                SCENARIO(streams),      SCENARIO(graphs),  SCENARIO(all_graphs),
                SCENARIO(lives)};
    EXPECT(argc == 3 && (count = atol(argv[2])) > 0);
    const char *steps = getenv("BATCH");
    batch = steps ? atol(steps) : batch;
    (void)resident(); /* the first reading loads its own code */
    OK(cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context));
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
        if (!strcmp(argv[1], rows[i].name))
            printf("%f\n", rows[i].run());
    if (idle_questions)
        printf("%f\n%f\n%f\n", asked[0], asked[1], asked[2]);
    fflush(stdout);
    _exit(0); /* the report is timed apart */
}
