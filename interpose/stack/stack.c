#include "stack/stack.h"

#include "base/base.h"
#include "base/loader.h"
#include "base/table.h"
#include "ledger/store.h"
#include "ledger/text.h"
#include "stack/modules.h"
#include "stack/python.h"
#include "stack/python_names.h"
#include "stack/unwind.h"

enum { DEPTH = VT_NATIVE_DEPTH + VT_PYTHON_DEPTH, NAMES = VT_NATIVE_DEPTH + VT_OWN_DEPTH };

/* From here on new stacks are not stored, which leaves the ledger room to keep the totals. */
#define STACKS_END (VT_LEDGER_LIMIT / 4)

enum { SALTS_BEFORE_PYTHON = NAMES + 4 };

struct scratch {
    vt_ref lent;
    uint32_t flags;              /* of the stack that is being found */
    struct vt_stack_model model; /* the same */
    vt_ref layers[64];           /* by the address of a class's name */
    size_t salted;
    uint64_t salts[SALTS_BEFORE_PYTHON + 2 * VT_PYTHON_DEPTH];
    struct vt_unwind native;
    struct vt_python_walk python;
};

__thread struct vt_stack_node vt_stack_node;

/* Stacks are found by 96 bits of a digest, so that the table does not hold each of them twice. */
struct digest {
    uint64_t key;
    uint32_t check;
};

static VT_PER_PROCESS struct vt_table known_frames; /* by a hash; on a clash, by the next */
static VT_PER_PROCESS struct vt_table stacks;       /* the check above the stack's ref */
static VT_PER_PROCESS vt_ref unstored;              /* stands for every stack past the end */

static vt_ref intern_frame(struct vt_frame_record key) {
    uint64_t hash = vt_fold(key.offset ^ (uint64_t)key.module << 32, 0xd6e8feb86659fd93) ^
                    ((uint64_t)key.file << 32 | key.function | key.flags);
    for (vt_ref ref = 0;; hash++) {
        struct vt_slot *slot = vt_table_slot(&known_frames, hash);
        if (slot && !slot->value && vt_store_add(VT_RECORD_FRAME, &key, sizeof key, &ref))
            vt_table_set(&known_frames, slot, ref);
        if (!slot || !slot->value)
            return 0;
        const struct vt_frame_record *known = vt_store_at((vt_ref)slot->value);
        if (known->offset == key.offset && known->module == key.module && known->file == key.file &&
            known->function == key.function && known->flags == key.flags)
            return (vt_ref)slot->value;
    }
}

static vt_ref native_frame(uint64_t address) {
    struct vt_module *module = vt_module_at(address - 1);
    if (!module)
        return intern_frame((struct vt_frame_record){.offset = address});
    return intern_frame(
        (struct vt_frame_record){.offset = address - module->bias, .module = module->ref});
}

static vt_ref python_frame(const struct vt_python_frame *frame) {
    return intern_frame(
        (struct vt_frame_record){.offset = (uint64_t)frame->line,
                                 .file = frame->file,
                                 .function = frame->function,
                                 .flags = VT_FRAME_PYTHON | (frame->entry ? VT_FRAME_ENTRY : 0)});
}

static vt_ref store(const struct scratch *scratch) {
    static union {
        struct vt_stack_record record;
        char room[sizeof(struct vt_stack_record) + sizeof(vt_ref[DEPTH]) + sizeof scratch->model];
    } buffer;
    struct vt_stack_record *stack = &buffer.record;
    stack->flags = scratch->flags;
    stack->count = 0;
    for (size_t i = 0; i < scratch->native.stack.count; i++)
        stack->frames[stack->count++] = native_frame(scratch->native.stack.addresses[i]);
    for (size_t i = 0; i < scratch->python.count; i++)
        stack->frames[stack->count++] = python_frame(&scratch->python.frames[i]);
    struct vt_module *interpreter = vt_module_at(scratch->python.interpreter_start);
    if (interpreter)
        interpreter->record->flags |= VT_MODULE_INTERPRETER;
    if (scratch->python.unknown)
        vt_note(VT_NOTE_PYTHON_UNKNOWN, scratch->python.unknown);
    char *end = (char *)&stack->frames[stack->count];
    if (stack->flags & VT_STACK_IN_MODEL)
        end = mempcpy(end, &scratch->model, sizeof scratch->model);
    vt_ref ref = 0;
    if (vt_tracking())
        vt_store_add(VT_RECORD_STACK, stack, (size_t)(end - buffer.room), &ref);
    return ref;
}

/* A digest is a sum of products of salted words (NH, from UMAC): no step waits for another, and
 * the native frames' part can be kept. */
static unsigned __int128 product(const uint64_t *salts, uint64_t a, uint64_t b) {
    return (unsigned __int128)(a + salts[0]) * (b + salts[1]);
}

VT_RARE static void make_salts(struct scratch *scratch, size_t count) {
    for (; scratch->salted < count; scratch->salted++)
        scratch->salts[scratch->salted] = vt_hash(1, &scratch->salted, sizeof scratch->salted);
}

/* Leaves out the frames within `size` bytes of the interpreter's start. They change as it
 * specializes a loop, are not shown, and must not split one line into several sites. */
static unsigned __int128 native_sum(struct scratch *scratch, uint64_t size) {
    uint64_t *names = scratch->native.stack.names;
    size_t count = size ? 0 : scratch->native.stack.count;
    for (size_t i = 0; size && i < scratch->native.stack.count; i++) {
        names[count] = names[i];
        count += scratch->native.stack.addresses[i] - scratch->python.interpreter_start >= size;
    }
    names[count] = 0;
    unsigned __int128 sum = 0;
    for (size_t i = 0; i < count; i += 2)
        sum += product(scratch->salts + i, names[i], names[i + 1]);
    return sum;
}

static struct digest digest_of(const struct scratch *scratch, unsigned __int128 sum) {
    const uint64_t *salts = scratch->salts + NAMES;
    const struct vt_stack_model *model = &scratch->model;
    const struct vt_python_frame *frame = scratch->python.frames;
    size_t count = scratch->python.count;
    sum += product(salts, scratch->flags, count);
    if (scratch->flags & VT_STACK_IN_MODEL)
        sum += product(salts + 2, (uint64_t)model->layer << 32 | model->forward, model->pass);
    for (salts = scratch->salts + SALTS_BEFORE_PYTHON; count--; frame++, salts += 2)
        sum += product(salts, (uint64_t)frame->file << 32 | frame->function, (uint64_t)frame->line);
    uint64_t high = (uint64_t)(sum >> 64);
    return (struct digest){(uint64_t)sum ^ (high >> 32), (uint32_t)high};
}

/* If the stack is new, leaves the digest's key at a free one. */
static vt_ref find(struct digest *digest) {
    for (;; digest->key++) {
        uint64_t value = vt_table_get(&stacks, digest->key);
        if (!value || value >> 32 == digest->check)
            return (vt_ref)value;
    }
}

VT_RARE static vt_ref add(const struct scratch *scratch, struct digest digest) {
    if (!vt_lock())
        return 0;
    const struct vt_ledger_header *header = vt_header();
    vt_ref ref = find(&digest);
    if (!ref && header && header->used < STACKS_END) {
        if ((ref = store(scratch)))
            vt_table_publish(&stacks, digest.key, (uint64_t)digest.check << 32 | ref);
    } else if (!ref && header) {
        struct vt_stack_record empty = {.flags = VT_STACK_CUT};
        if (!unstored && vt_store_add(VT_RECORD_STACK, &empty, sizeof empty, &unstored))
            vt_note(VT_NOTE_STACK_LIMIT, NULL);
        ref = unstored;
    }
    vt_unlock();
    return ref;
}

/* A stack's first site is as a rule the next record. Fetched now, it arrives while the site is
 * looked up. */
static void fetch_site_after(vt_ref stack, size_t frames) {
    const char *next =
        (char *)vt_store_at(stack) + sizeof(struct vt_stack_record) + frames * sizeof(vt_ref);
    for (size_t at = 32; at < offsetof(struct vt_site_record, at_peak) + 64; at += 64)
        __builtin_prefetch(next + at, 1);
}

/* A class can be freed and its address used again, so the name is compared each time. */
static vt_ref layer_named(struct scratch *scratch, const char *name) {
    vt_ref *known = &scratch->layers[(uintptr_t)name * 0x9e3779b97f4a7c15 >> 58];
    if (*known && !strcmp(((struct vt_string_record *)vt_store_at(*known))->text, name))
        return *known;
    if (!vt_lock())
        return 0;
    *known = vt_python_name(name);
    vt_unlock();
    return *known;
}

/* Fills all of a stack but its native frames. */
static void walk_python(struct scratch *scratch) {
    const struct vt_python_walk *python = &scratch->python;
    vt_python_walk(&scratch->python, vt_modules_loads(), vt_stack_node.running);
    if (scratch->salted < SALTS_BEFORE_PYTHON + 2 * python->count)
        make_salts(scratch, SALTS_BEFORE_PYTHON + 2 * python->count);
    const char *layer = python->bearings.layer;
    vt_ref forward = vt_stack_node.forward;
    if (forward && (!vt_store_header || vt_store_header->pid != vt_stack_node.pid))
        forward = 0;
    scratch->model = (struct vt_stack_model){layer ? layer_named(scratch, layer) : 0, forward,
                                             python->bearings.pass};
    bool in_model = layer || scratch->model.forward || scratch->model.pass;
    scratch->flags = (python->cut ? VT_STACK_CUT : 0) | (in_model ? VT_STACK_IN_MODEL : 0) |
                     (python->foreign_thread ? VT_STACK_NO_PYTHON_THREAD : 0);
}

vt_ref vt_stack(void) {
    struct scratch *scratch = vt_scratch(VT_SCRATCH_STACK, sizeof *scratch);
    if (!scratch || scratch->lent)
        return scratch ? scratch->lent : 0;
    const struct vt_python_walk *python = &scratch->python;
    struct vt_recent *recent = vt_unwind(&scratch->native, true);
    walk_python(scratch);
    uint64_t left_out = python->count ? python->interpreter_end - python->interpreter_start : 0;
    for (uint32_t flags = scratch->flags;; recent = vt_unwind(&scratch->native, false)) {
        bool recalled = scratch->native.recalled;
        if (!recalled) {
            recent->sum = native_sum(scratch, recent->left_out = left_out);
            recent->cut = scratch->native.stack.cut;
        }
        scratch->flags = flags | (recent->cut ? VT_STACK_CUT : 0);
        struct digest digest = digest_of(scratch, recent->sum);
        vt_ref ref = recent->left_out == left_out ? find(&digest) : 0;
        if (ref && !recalled)
            fetch_site_after(ref, scratch->native.stack.count + python->count);
        if (ref || !recalled)
            return ref ? ref : add(scratch, digest);
    }
}

vt_ref vt_stack_of_line(void) {
    struct scratch *scratch = vt_scratch(VT_SCRATCH_STACK, sizeof *scratch);
    if (!scratch)
        return 0;
    walk_python(scratch);
    if (scratch->model.forward && scratch->model.pass == VT_PASS_BACKWARD)
        return scratch->model.forward;
    if (!scratch->python.count)
        return vt_stack();
    scratch->native.stack.count = 0;
    struct digest digest = digest_of(scratch, 0);
    return find(&digest) ?: add(scratch, digest);
}

enum vt_pass vt_stack_pass(void) {
    const struct scratch *scratch = vt_self.scratch[VT_SCRATCH_STACK];
    return scratch ? scratch->model.pass : VT_PASS_NONE;
}

enum vt_landmark vt_stack_innermost_landmark(void) {
    struct scratch *scratch = vt_scratch(VT_SCRATCH_STACK, sizeof *scratch);
    if (!scratch)
        return VT_LANDMARK_NONE;
    walk_python(scratch);
    return scratch->python.count ? scratch->python.frames[0].landmark : VT_LANDMARK_NONE;
}

bool vt_stack_within(enum vt_landmark landmark) {
    const struct scratch *scratch = vt_self.scratch[VT_SCRATCH_STACK];
    return scratch && vt_python_within(&scratch->python, landmark);
}

vt_ref vt_stack_lend(vt_ref stack) {
    struct scratch *scratch = vt_scratch(VT_SCRATCH_STACK, sizeof *scratch);
    if (!scratch)
        return 0;
    vt_ref former = scratch->lent;
    scratch->lent = stack;
    return former;
}

vt_ref vt_module_holding(const void *address) {
    vt_modules_update(vt_count_loads());
    if (!vt_lock())
        return 0;
    const struct vt_module *module = vt_module_at((uintptr_t)address);
    vt_ref ref = module ? module->ref : 0;
    vt_unlock();
    return ref;
}
