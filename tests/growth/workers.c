/* A parent and its forked workers, which hold weights. */
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

enum { WORKERS = 4 };

static void load_model(size_t bytes) {
    CUdeviceptr weights;
    OK(cuMemAlloc_v2(&weights, bytes)); /* @weights */
}

static void same(int number) {
    (void)number;
    load_model(1600 * MIB);
}

static void different(int number) {
    load_model((size_t)(1600 + 100 * number) * MIB);
}

/* The first worker loads the weights, and the others open them. */
static void share(int number) {
    CUipcMemHandle handle = {0};
    CUdeviceptr weights;
    memcpy(&handle, &(size_t){1600 * MIB}, sizeof(size_t));
    if (number)
        OK(cuIpcOpenMemHandle_v2(&weights, handle, 1));
    else
        same(number);
}

/* Each process has its own simulator, which must be told what the earlier workers hold. */
static void crowded(int number) {
    CUdeviceptr weights;
    sim_neighbour(0, (int64_t)((size_t)number * 1900 * MIB));
    if (number < WORKERS)
        same(number);
    else if (cuMemAlloc_v2(&weights, 1600 * MIB))
        exit(1);
}

static void on_own_gpu(int number) {
    same(number);
}

/* Returns once the worker has loaded or died. It ends when `stop` is closed, or else after a
 * minute. */
static void start_worker(void (*load)(int), int number, const int *stop) {
    int ready[2];
    char byte = 0;
    OK(pipe(ready));
    if (!fork()) {
        OK(cudaSetDevice(load == on_own_gpu ? number : 0) || cudaFree(NULL));
        load(number);
        EXPECT(write(ready[1], &byte, 1) == 1);
        if (stop) {
            close(stop[1]);
            EXPECT(read(stop[0], &byte, 1) == 0);
        } else {
            close(STDOUT_FILENO);
            close(STDERR_FILENO);
            sleep(60);
        }
        exit(0);
    }
    close(ready[1]);
    EXPECT(read(ready[0], &byte, 1) >= 0);
}

static void run_workers(void (*load)(int), int count) {
    int stop[2];
    OK(pipe(stop));
    for (int number = 0; number < count; number++)
        start_worker(load, number, stop);
    close(stop[1]);
    while (wait(NULL) > 0)
        continue;
}

static void copies(void) {
    run_workers(same, WORKERS);
}

static void one_too_many(void) {
    run_workers(crowded, WORKERS + 1);
}

static void shared(void) {
    run_workers(share, WORKERS);
}

static void other_models(void) {
    run_workers(different, WORKERS);
}

static void other_gpus(void) {
    run_workers(on_own_gpu, WORKERS);
}

static void in_turn(void) {
    for (int i = 0; i < WORKERS; i++)
        run_workers(same, 1);
}

static void orphans(void) {
    for (int number = 0; number < WORKERS; number++)
        start_worker(different, number, NULL);
}

MAIN(SCENARIO(copies), SCENARIO(one_too_many), SCENARIO(shared), SCENARIO(other_models),
     SCENARIO(other_gpus), SCENARIO(in_turn), SCENARIO(orphans))
