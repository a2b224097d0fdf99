#include "ledger/allocators.h"

#include "base/table.h"
#include "ledger/store.h"
#include "ledger/text.h"

enum { MAX_LABELS = 4096, LABEL_SIZE = 256 };

__thread struct vt_at_work vt_at_work __attribute__((tls_model("initial-exec")));

static VT_PER_PROCESS vt_ref names[VT_MAX_ALLOCATORS];
static VT_PER_PROCESS struct vt_table figures, labels, stored_traits;

static bool starts(const char *text, const char *prefix) {
    return !strncmp(text, prefix, strlen(prefix));
}

/* The file name of the innermost module on the stack that is neither the driver nor the runtime. */
static const char *asking_library(const struct vt_stack_record *stack) {
    for (uint32_t i = 0; i < stack->count; i++) {
        const struct vt_frame_record *frame = vt_store_at(stack->frames[i]);
        if (!frame->module)
            break;
        const struct vt_module_record *module = vt_store_at(frame->module);
        const char *name = basename(((struct vt_string_record *)vt_store_at(module->path))->text);
        if (!starts(name, "libcudart") && !starts(name, "libcuda."))
            return name;
    }
    return "";
}

vt_ref vt_segment_traits(enum vt_kind kind, vt_ref stack) {
    if (vt_at_work.allocator && vt_may_be_segment(kind))
        return vt_traits(vt_at_work.allocator,
                         (struct vt_traits_record){.label = vt_label(vt_at_work.label)});
    const char *library = stack && (kind == VT_ALLOCATED || kind == VT_POOL_CACHE)
                              ? asking_library(vt_store_at(stack))
                              : "";
    VT_EACH_ALLOCATOR(allocator)
        if (allocator->library && starts(library, allocator->library))
            return vt_traits(allocator, (struct vt_traits_record){0});
    return 0;
}

static vt_ref name_of(const struct vt_allocator *allocator) {
    vt_ref *name = &names[vt_allocator_number(allocator)];
    return *name ? *name : (*name = vt_text(allocator->name));
}

struct vt_allocator_record *vt_allocator_figures(const struct vt_allocator *allocator,
                                                 vt_ref account) {
    uint64_t key = (uint64_t)account << 32 | vt_allocator_number(allocator);
    struct vt_allocator_record *record = (void *)vt_table_get(&figures, key);
    if (record)
        return record;
    struct vt_allocator_record fresh = {
        .account = account, .name = name_of(allocator), .api = vt_text(allocator->api)};
    record = vt_store_add(VT_RECORD_ALLOCATOR, &fresh, sizeof fresh, NULL);
    (void)vt_table_exchange(&figures, key, (uintptr_t)record);
    return record;
}

vt_ref vt_traits(const struct vt_allocator *allocator, struct vt_traits_record traits) {
    traits.allocator = allocator ? name_of(allocator) : 0;
    uint64_t key = (uint64_t)traits.label << 32 | traits.allocator;
    vt_ref ref = (vt_ref)vt_table_get(&stored_traits, key);
    if (key && !ref && vt_store_add(VT_RECORD_TRAITS, &traits, sizeof traits, &ref))
        (void)vt_table_exchange(&stored_traits, key, ref);
    return ref;
}

struct vt_allocator *vt_allocator_of(vt_ref traits) {
    vt_ref name = traits ? ((struct vt_traits_record *)vt_store_at(traits))->allocator : 0;
    for (unsigned i = 0; name && i < VT_MAX_ALLOCATORS; i++)
        if (names[i] == name)
            return &vt_allocators[i];
    return NULL;
}

vt_ref vt_label(const char *text) {
    if (!text || !*text)
        return 0;
    size_t size = strnlen(text, LABEL_SIZE - 1);
    uint64_t hash = vt_hash(0, text, size);
    vt_ref ref = (vt_ref)vt_table_get(&labels, hash);
    if (ref)
        return ref;
    if (labels.count >= MAX_LABELS) {
        vt_note(VT_NOTE_LABEL_LIMIT, NULL);
        return vt_text("(other labels)");
    }
    static char shortened[LABEL_SIZE];
    memcpy(shortened, text, size);
    shortened[size] = 0;
    ref = vt_text(shortened);
    (void)vt_table_exchange(&labels, hash, ref);
    return ref;
}
