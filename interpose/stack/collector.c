#include "stack/collector.h"

#include "base/base.h"
#include "stack/python_build.h"

/* Byte offsets on 64-bit builds: of the collector's state in an interpreter, and of fields in that
 * state. From 3.13 the first is read from the runtime's table for debuggers, at `in_table`. Before
 * that, the state is known by a pointer to its own youngest generation. */
struct layout {
    int minor, state, in_table;
    int enabled, collecting, full_collections; /* -1: this version has no such field */
};

// clang-format off
static const struct layout layouts[] = {
    { 9, 616, -1, 12, 200, 176},
    {10, 616, -1, 12, 200, 176},
    {11, 648, -1, 12, 200, 176},
    {12, 112, -1, 12, 200, 176},
    {13,  -1, 80, 12, 200, 176},
    {14,  -1, 88, 12, 192, 168},
    {15,  -1, 88,  0, 112,  -1},
};
// clang-format on

enum { YOUNGEST = 24, POINTER_TO_YOUNGEST = 96 };

static struct {
    bool sought;
    const struct layout *layout; /* stored last; NULL where there is nothing that we can read */
    size_t offset;
    const char *(*main_interpreter)(void);
    int (*finalizing)(void);
    int64_t full_collections; /* as last seen before the shutdown */
} collector;

VT_RARE static void seek(void) {
    const struct vt_python *python = vt_python(vt_count_loads());
    const char *runtime = vt_symbol(RTLD_DEFAULT, "_PyRuntime");
    const char *(*main_interpreter)(void) = vt_symbol(RTLD_DEFAULT, "PyInterpreterState_Main");
    if (!python || !python->layout || !runtime || !main_interpreter || !main_interpreter())
        return;
    for (const struct layout *layout = layouts; layout < layouts + VT_COUNT(layouts); layout++) {
        if (layout->minor != python->layout->minor)
            continue;
        bool listed = layout->in_table >= 0;
        size_t offset =
            listed ? VT_FIELD(uint64_t, runtime, layout->in_table) : (size_t)layout->state;
        const char *state = main_interpreter() + offset;
        if (!listed && VT_FIELD(char *, state, POINTER_TO_YOUNGEST) != state + YOUNGEST)
            return;
        collector.offset = offset;
        collector.main_interpreter = main_interpreter;
        collector.finalizing = python->finalizing;
        VT_STORE(collector.layout, layout);
    }
}

/* Returns NULL once the interpreter has gone. */
static const char *state_now(void) {
    const char *interpreter = VT_LOAD(collector.layout) ? collector.main_interpreter() : NULL;
    return interpreter ? interpreter + collector.offset : NULL;
}

static int64_t full_collections(const char *state) {
    int offset = collector.layout->full_collections;
    return offset < 0 ? -1 : VT_FIELD(volatile int64_t, state, offset);
}

void vt_collector_watch(void) {
    if (!VT_LOAD(collector.sought) &&
        !__atomic_exchange_n(&collector.sought, true, __ATOMIC_ACQ_REL))
        seek();
    const char *state = state_now();
    if (state && !collector.finalizing())
        VT_STORE(collector.full_collections, full_collections(state));
}

/* A shutdown begins with one collection, if the collector is enabled, while the modules are still
 * whole. The later ones free what the modules held, which was no garbage while the program ran. */
bool vt_collector_is_freeing(void) {
    const char *state = state_now();
    if (!state || !VT_FIELD(volatile int, state, collector.layout->collecting))
        return false;
    if (!collector.finalizing())
        return true;
    return VT_FIELD(volatile int, state, collector.layout->enabled) &&
           full_collections(state) >= 0 &&
           full_collections(state) == VT_LOAD(collector.full_collections);
}
