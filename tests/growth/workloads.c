/* workloads FIRST COUNT healthy|leaky: a child for each seed runs a random workload, and leaves its
 * ledger. Each prints its seed, its pid, the function that leaks or "-", and the bytes leaked.
 *
 * A workload loads weights, warms up, and then goes through cycles with layers, batches of varying
 * sizes, bounded caches, bursts and evaluations. It ends by freeing all, by freeing nothing, or in
 * the middle of a cycle. A leak is 1 to 30% of the healthy peak, over 20 cycles or more. */
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

SIM_IMAGE(image, "code=1048576");
enum { KIB = 1024, MOST = 8192 };

struct list {
    int count;
    struct block {
        CUdeviceptr address;
        size_t bytes;
    } blocks[MOST];
};

static struct list weights, state, activations, outputs, recent, keyed, queue, results, lost;
static unsigned short dice[3];
static size_t held, peak;
static bool rehearsal; /* only the peak is worked out */

static int between(int least, int most) {
    return least + (int)(erand48(dice) * (most - least + 1));
}

static bool chance(double share) {
    return erand48(dice) < share;
}

static void launch(void) {
    if (!rehearsal)
        OK(cudaSimLaunch(image, "work"));
}

static void take(struct list *list, size_t bytes) {
    EXPECT(list->count < MOST);
    struct block *block = &list->blocks[list->count++];
    block->bytes = bytes;
    if (!rehearsal)
        OK(cuMemAlloc_v2(&block->address, bytes));
    held += bytes;
    peak = held > peak ? held : peak;
    launch();
}

static void drop(struct list *list, int index) {
    if (!rehearsal)
        OK(cuMemFree_v2(list->blocks[index].address));
    held -= list->blocks[index].bytes;
    memmove(&list->blocks[index], &list->blocks[index + 1],
            (size_t)(--list->count - index) * sizeof *list->blocks);
}

static void clear(struct list *list) {
    while (list->count)
        drop(list, list->count - 1);
}

/* A leak has a stack of its own, or the very stack of healthy blocks. */
enum place { NOWHERE, ALONE, LAYER, OUTPUT, RECENT, BURST, PLACES };
static const char *const names[] = {"-", "alone", "layer", "output", "remember", "enqueue"};

static struct plan {
    int cycles, weights, layers, tunings, capacity, keys, evaluate_every, ending;
    bool varies, trains;
    double bursts;
    size_t unit;
    enum place place;
    int leak_from, leak_every;
    bool leak_varies;
    size_t leak;
} plan;

static int cycle;
static size_t leaked;

static size_t varied(size_t bytes) {
    return plan.varies ? bytes * (size_t)between(4, 32) / 16 : bytes;
}

/* Takes `count` healthy blocks, and after them this cycle's leak if it belongs here. */
static void take_at(enum place place, struct list *list, int count, size_t bytes) {
    bool leaks = !rehearsal && place == plan.place && cycle >= plan.leak_from &&
                 cycle % plan.leak_every == 0;
    size_t leak = plan.leak_varies ? plan.leak * (size_t)(2 + cycle * 7 % 5) / 4 : plan.leak;
    for (int i = 0; i < count + leaks; i++)
        take(i < count ? list : &lost, i < count ? bytes : leak);
    leaked += leaks ? leak : 0;
}

static void alone(void) {
    take_at(ALONE, NULL, 0, 0);
}

static void layer(size_t bytes) {
    take_at(LAYER, &activations, plan.layers, bytes);
}

static void output(size_t bytes) {
    take_at(OUTPUT, &outputs, 1, bytes);
    if (outputs.count > 1)
        drop(&outputs, 0);
}

static void remember(void) {
    take_at(RECENT, &recent, plan.capacity > 0, varied(plan.unit / 4));
    if (recent.count > plan.capacity)
        drop(&recent, 0);
}

static void look_up(void) {
    if (plan.keys && between(1, plan.keys) > keyed.count)
        take(&keyed, varied(plan.unit / 2));
}

/* A burst fills the queue for a few cycles, and then it drains. */
static void enqueue(void) {
    static int left;
    if (!cycle)
        left = 0;
    if (!left && chance(plan.bursts))
        left = between(1, 8);
    take_at(BURST, &queue, left ? between(1, 4) : 0, varied(plan.unit / 2));
    for (int i = 0; !left && i < 4 && queue.count; i++)
        drop(&queue, 0);
    left -= left > 0;
}

static void evaluate(int batches) {
    for (int i = 0; i < batches; i++) {
        take(&activations, varied(plan.unit));
        take(&results, plan.unit / 8);
        clear(&activations);
    }
    clear(&results);
}

static void load(void) {
    bool staged = chance(0.5);
    for (int i = 0; i < plan.weights; i++) {
        size_t bytes = plan.unit * (size_t)(1 + i % 3);
        if (staged)
            take(&activations, bytes);
        take(&weights, bytes);
        clear(&activations);
    }
}

static void run_cycle(void) {
    size_t batch = varied(plan.unit);
    if (cycle < plan.tunings) {
        take(&activations, plan.unit * (size_t)between(1, 16));
        clear(&activations);
        take(&state, plan.unit);
    }
    enqueue();
    look_up();
    layer(batch);
    if (cycle == plan.cycles)
        return;
    output(batch);
    remember();
    alone();
    clear(&activations);
    for (int i = 0; plan.trains && !cycle && i < plan.weights; i++)
        take(&state, plan.unit);
    if (plan.evaluate_every && (cycle + 1) % plan.evaluate_every == 0)
        evaluate(12);
}

static void run(void) {
    load();
    for (cycle = 0; cycle < plan.cycles + (plan.ending == 2); cycle++)
        run_cycle();
}

static void free_all(void) {
    struct list *all[] = {&lost,    &results,     &queue, &keyed,  &recent,
                          &outputs, &activations, &state, &weights};
    for (size_t i = 0; i < sizeof all / sizeof all[0]; i++)
        clear(all[i]);
}

/* A cache of recent entries is full within 70% of the cycles, and one with keys has at most a
 * quarter as many keys as there are cycles. One that is still filling at the end is a leak to
 * anyone who sees only this run. */
static void make_plan(bool leaky) {
    int cycles = between(20, 40) << between(0, 3);
    plan = (struct plan){.cycles = cycles, .unit = (size_t)between(16, 512) * KIB};
    plan.weights = between(1, 120);
    plan.layers = between(1, 16);
    plan.tunings = between(0, cycles / 5);
    plan.capacity = chance(0.6) ? between(1, cycles * 7 / 10) : 0;
    plan.keys = chance(0.6) ? between(1, cycles / 4) : 0;
    plan.evaluate_every = chance(0.4) ? between(cycles / 10, cycles) : 0;
    plan.bursts = chance(0.5) ? 0.02 * between(1, 5) : 0;
    plan.varies = chance(0.6);
    plan.trains = chance(0.5);
    plan.ending = between(0, 2);
    plan.leak_every = 1;
    if (!leaky)
        return;
    plan.place = chance(0.4) ? ALONE : (enum place)between(LAYER, PLACES - 1);
    plan.leak_from = chance(0.3) ? between(0, cycles >= 40 ? cycles / 2 : cycles - 20) : 0;
    plan.leak_every = cycles - plan.leak_from >= 60 ? between(1, 3) : 1;
    plan.leak_varies = chance(0.4);
}

static void workload(long seed, bool leaky) {
    uint64_t mixed = (uint64_t)(2 * seed + leaky + 1) * 0x9e3779b97f4a7c15;
    unsigned short before[3];
    memcpy(dice, (char *)&mixed + 2, sizeof dice);
    make_plan(leaky);
    double share = 0.01 * (chance(0.5) ? 1.1 : between(2, 30));
    memcpy(before, dice, sizeof dice);
    rehearsal = true;
    run();
    free_all();
    int leaks = (plan.cycles - plan.leak_from) / plan.leak_every;
    plan.leak = (size_t)(share * (double)peak / leaks) + 1;
    memcpy(dice, before, sizeof dice);
    rehearsal = false;
    cudaSimRegister(image);
    OK(cudaFree(NULL));
    run();
    if (!plan.ending)
        free_all();
    printf("%ld %d %s %zu\n", seed, getpid(), names[plan.place], leaked);
    fflush(stdout);
    _exit(0);
}

int main(int argc, char **argv) {
    EXPECT(argc == 4);
    long first = strtol(argv[1], NULL, 10);
    for (long seed = first; seed < first + strtol(argv[2], NULL, 10); seed++) {
        int status;
        if (!fork())
            workload(seed, !strcmp(argv[3], "leaky"));
        EXPECT(wait(&status) > 0 && !status);
    }
    return 0;
}
