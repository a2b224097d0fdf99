/* Does its arguments in order, each a word or WORD=NUMBER, with sizes in MiB. After each that may
 * raise it, it prints the simulator's peak for GPU 0, so that a test knows it even after a kill. */
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "check.h"

enum { MOST = 1024, NOBODY = 65534 };

static CUdeviceptr blocks[MOST];
static CUstream streams[MOST];
static size_t block_count, stream_count;
static CUcontext context;

static void use_gpu(size_t ordinal) {
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, (int)ordinal));
    OK(cuCtxSetCurrent(context));
}

/* It gives up as programs do, with an ordinary exit. */
static void take(size_t size) {
    EXPECT(block_count < MOST);
    if (cuMemAlloc_v2(&blocks[block_count++], size * MIB))
        exit(1);
}

static void managed(size_t size) {
    EXPECT(block_count < MOST);
    OK(cuMemAllocManaged(&blocks[block_count++], size * MIB, 1));
}

static void pinned(size_t size) {
    void *block;
    OK(cuMemAllocHost_v2(&block, size * MIB));
    OK(cuMemFreeHost(block));
}

static void open_streams(size_t count) {
    EXPECT(stream_count + count <= MOST);
    while (count--)
        OK(cuStreamCreate(&streams[stream_count++], 0));
}

static void release(size_t unused) {
    (void)unused;
    while (block_count)
        OK(cuMemFree_v2(blocks[--block_count]));
    while (stream_count)
        OK(cuStreamDestroy_v2(streams[--stream_count]));
}

__attribute__((noipa)) static void remember_request(void) {
    take(2);
}

/* Each request has a scratch block, and with `leak` also leaves a block behind. */
static void serve(size_t leak) {
    for (int request = 0; request < 60; request++) {
        CUdeviceptr scratch;
        OK(cuMemAlloc_v2(&scratch, 8 * MIB));
        if (leak)
            remember_request();
        usleep(1000);
        OK(cuMemFree_v2(scratch));
    }
}

static void become_nobody(size_t unused) {
    (void)unused;
    EXPECT(!setgid(NOBODY) && !setuid(NOBODY));
}

/* A limit on the size of files, in KiB, stands for a disk that is full. */
static void fill_disk(size_t room) {
    OK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){room << 10, room << 10}));
}

static void die(size_t number) {
    raise((int)number);
}

static void quit(size_t status) {
    _exit((int)status);
}

/* It says so, and waits for the end of its input. */
static void idle(size_t unused) {
    (void)unused;
    puts("ready");
    while (getchar() != EOF) {
    }
    clearerr(stdin); /* a terminal's input goes on after its end */
}

static const struct step {
    const char *word;
    void (*run)(size_t number);
    bool needs_gpu;
} steps[] = {{"gpu", use_gpu, false},         {"take", take, true},
             {"managed", managed, true},      {"pinned", pinned, true},
             {"streams", open_streams, true}, {"release", release, false},
             {"serve", serve, true},          {"nobody", become_nobody, false},
             {"disk", fill_disk, false},      {"signal", die, false},
             {"_exit", quit, false},          {"idle", idle, false}};

int main(int argc, char **argv) {
    setlinebuf(stdout);
    for (int i = 1; i < argc; i++) {
        char *number = argv[i];
        const char *word = strsep(&number, "=");
        const struct step *step = steps;
        for (; strcmp(step->word, word) != 0; step++)
            EXPECT(step + 1 < steps + sizeof steps / sizeof *steps);
        if (step->needs_gpu && !context)
            use_gpu(0);
        step->run(number ? strtoul(number, NULL, 10) : 0);
        if (step->needs_gpu)
            printf("peak %lld\n", (long long)sim_book(0, "peak"));
    }
    return 0;
}
