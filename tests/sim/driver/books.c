/* The books, the settings, and the faults that tests ask for. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "sim.h"

struct sim sim;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const char *const kind_names[KINDS] = {
    "allocated", "rounding", "pool_cache", "context", "code",   "local_memory",
    "graphs",    "objects",  "hidden",     "managed", "pinned", "imported"};

static int threads; /* that have called the driver */

static struct count {
    const char *function;
    int64_t calls;
    UT_hash_handle hh;
} * counts;

static struct {
    char fail[64], stall[64], grow[64];
    CUresult error;
    int failures, before_ms, after_ms;
    unsigned per_thousand, seed;
    int64_t growth;
} faults;

int64_t sim_setting(const char *name, int64_t otherwise) {
    const char *value = getenv(name);
    return value ? strtoll(value, NULL, 10) : otherwise;
}

bool sim_setting_is(const char *name, const char *value) {
    const char *setting = getenv(name);
    return setting && !strcmp(setting, value);
}

static bool matches(const char *function, const char *prefix) {
    return *prefix && !strncmp(function, prefix, strlen(prefix));
}

CUresult sim_enter(const char *function, int how) {
    if (matches(function, faults.stall))
        usleep(faults.before_ms * 1000);
    pthread_mutex_lock(&lock);
    static __thread bool has_called;
    threads += !has_called;
    has_called = true;
    struct count *count;
    HASH_FIND_PTR(counts, &function, count);
    if (!count) {
        count = calloc(1, sizeof *count);
        count->function = function;
        HASH_ADD_PTR(counts, function, count);
    }
    count->calls++;
    if (matches(function, faults.grow))
        for (int gpu = 0; gpu < sim.count; gpu++)
            sim.gpus[gpu].neighbour += faults.growth;
    if (matches(function, faults.fail) && faults.failures-- > 0)
        return faults.error;
    sim_check_exports();
    if (how == ANY_TIME)
        return 0;
    NEED(!sim.deinitialized, DEINITIALIZED);
    NEED(sim.initialized, NOT_INITIALIZED);
    bool unlucky = how == ACTION && (unsigned)rand_r(&faults.seed) % 1000 < faults.per_thousand;
    return unlucky ? OUT_OF_MEMORY : 0;
}

static const char *live_path;

/* For the stand-in for nvidia-smi. */
static void write_live(void) {
    static int64_t written;
    FILE *out = live_path && sim_footprint(0) != written ? fopen(live_path, "a") : NULL;
    if (!out)
        return;
    written = sim_footprint(0);
    fprintf(out, "%d %lld\n", getpid(), (long long)(written >> 20));
    fclose(out);
}

void sim_leave(const char **function) {
    write_live();
    for (int index = 0; index <= HOST;
         index = index + 1 < sim.count || index == HOST ? index + 1 : HOST) {
        struct gpu *gpu = &sim.gpus[index];
        for (int kind = 0; kind < KINDS; kind++)
            if (gpu->books[kind] > gpu->max[kind])
                gpu->max[kind] = gpu->books[kind];
        if (sim_footprint(index) <= gpu->peak)
            continue;
        gpu->peak = sim_footprint(index);
        memcpy(gpu->at_peak, gpu->books, sizeof gpu->books);
    }
    pthread_mutex_unlock(&lock);
    if (matches(*function, faults.stall))
        usleep(faults.after_ms * 1000);
}

int64_t sim_footprint(int gpu) {
    int64_t sum = 0;
    for (int kind = 0; !sim.checkpointed && kind <= HIDDEN; kind++)
        sum += sim.gpus[gpu].books[kind];
    return sum;
}

int64_t sim_free_bytes(int gpu) {
    return sim_setting("SIM_CARD", 80LL << 30) - sim_footprint(gpu) - sim.gpus[gpu].neighbour;
}

void sim_add(int gpu, enum kind kind, int64_t bytes) {
    sim.gpus[gpu].books[kind] += bytes;
}

struct thing *sim_make(enum type type, uint64_t value, struct thing *context, int gpu,
                       enum kind kind, int64_t bytes) {
    struct thing *thing = calloc(1, sizeof *thing);
    thing->key.type = type;
    thing->key.value = value ? value : (uintptr_t)thing;
    thing->context = context;
    thing->gpu = gpu;
    thing->kind = kind;
    sim_resize(thing, bytes);
    HASH_ADD(hh, sim.things, key, sizeof thing->key, thing);
    return thing;
}

struct thing *sim_find(enum type type, uint64_t value) {
    struct thing *thing;
    uint64_t key[2] = {type, value};
    // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): uthash reads it by bytes
    HASH_FIND(hh, sim.things, key, sizeof key, thing);
    return thing;
}

void sim_resize(struct thing *thing, int64_t bytes) {
    sim_add(thing->gpu, thing->kind, bytes - thing->bytes);
    thing->bytes = bytes;
}

void sim_destroy(struct thing *thing) {
    sim_resize(thing, 0);
    HASH_DEL(sim.things, thing);
    if (thing->key.type == T_KERNEL)
        free(thing->name);
    free(thing);
}

#define CONTROL                                                                                    \
    __attribute__((cleanup(sim_leave), unused)) const char *entered = __func__;                    \
    (void)sim_enter(__func__, ANY_TIME)

int64_t sim_book(int device, const char *figure) {
    CONTROL;
    int index = device < 0 ? HOST : sim_gpu(device);
    for (int kind = 0; kind < KINDS; kind++)
        if (!strcmp(figure, kind_names[kind]))
            return sim.gpus[index].books[kind];
    if (!strcmp(figure, "footprint"))
        return sim_footprint(index);
    if (!strcmp(figure, "taken_back"))
        return sim.gpus[index].taken_back;
    if (!strcmp(figure, "peak"))
        return sim.gpus[index].peak;
    abort();
}

int64_t sim_calls(const char *prefix) {
    CONTROL;
    int64_t calls = 0;
    for (struct count *count = counts; count; count = count->hh.next)
        calls += matches(count->function, prefix) ? count->calls : 0;
    return calls;
}

void sim_fail(const char *prefix, CUresult error, int count) {
    CONTROL;
    snprintf(faults.fail, sizeof faults.fail, "%s", prefix);
    faults.error = error;
    faults.failures = count;
}

void sim_fail_randomly(unsigned per_thousand, unsigned seed) {
    CONTROL;
    faults.per_thousand = per_thousand;
    faults.seed = seed;
}

void sim_stall(const char *prefix, int before_ms, int after_ms) {
    CONTROL;
    snprintf(faults.stall, sizeof faults.stall, "%s", prefix);
    faults.before_ms = before_ms;
    faults.after_ms = after_ms;
}

void sim_hide(int device, int64_t bytes) {
    CONTROL;
    sim_add(sim_gpu(device), HIDDEN, bytes);
}

void sim_neighbour(int device, int64_t bytes) {
    CONTROL;
    sim.gpus[sim_gpu(device)].neighbour += bytes;
}

void sim_neighbour_grows_in(const char *prefix, int64_t bytes) {
    CONTROL;
    snprintf(faults.grow, sizeof faults.grow, "%s", prefix);
    faults.growth = bytes;
}

static void write_kinds(FILE *out, const char *name, const int64_t *bytes) {
    fprintf(out, "\"%s\": {", name);
    for (int kind = 0; kind < KINDS; kind++)
        fprintf(out, "%s\"%s\": %lld", kind ? ", " : "", kind_names[kind], (long long)bytes[kind]);
    fputs("}, ", out);
}

static void write_gpu(FILE *out, int index) {
    const struct gpu *gpu = &sim.gpus[index];
    fputc('{', out);
    write_kinds(out, "current", gpu->books);
    write_kinds(out, "at_peak", gpu->at_peak);
    write_kinds(out, "max", gpu->max);
    fprintf(out, "\"footprint\": %lld, \"peak\": %lld, \"taken_back\": %lld}",
            (long long)sim_footprint(index), (long long)gpu->peak, (long long)gpu->taken_back);
}

static int first_pid;

__attribute__((destructor)) static void write_books(void) {
    const char *path = getenv("SIM_BOOKS");
    FILE *out = path && getpid() == first_pid ? fopen(path, "w") : NULL;
    if (!out)
        return;
    CONTROL;
    fprintf(out, "{\"pid\": %d, \"several_threads\": %s, \"devices\": [", first_pid,
            threads > 1 ? "true" : "false");
    for (int ordinal = 0; ordinal < sim.visible; ordinal++) {
        fputs(ordinal ? ", " : "", out);
        write_gpu(out, sim.order[ordinal]);
    }
    fputs("], \"host\": ", out);
    write_gpu(out, HOST);
    fputs(", \"calls\": {\"\": 0", out);
    for (struct count *count = counts; count; count = count->hh.next)
        fprintf(out, ", \"%s\": %lld", count->function, (long long)count->calls);
    fputs("}}\n", out);
    fclose(out);
}

static void before_fork(void) {
    pthread_mutex_lock(&lock);
}

static void in_parent(void) {
    pthread_mutex_unlock(&lock);
}

/* The real driver refuses every call in the child of a process that has called cuInit. */
static void in_child(void) {
    if (sim.initialized)
        sim.opener = -1;
    sim.initialized = false;
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void start(void) {
    first_pid = getpid();
    live_path = getenv("SIM_LIVE");
    pthread_atfork(before_fork, in_parent, in_child);
    sim.count = (int)sim_setting("SIM_DEVICES", 2);
    char *next = getenv("SIM_NEIGHBOURS");
    for (int gpu = 0; next && *next && gpu < sim.count; gpu++, next += *next == ',')
        sim.gpus[gpu].neighbour = strtoll(next, &next, 10);
}
