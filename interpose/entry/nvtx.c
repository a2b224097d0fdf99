/* NVTX ranges become phases. Each copy of NVTX in a process loads one tool, and
 * entry/environment.c offers this library as that tool. */
#include <wchar.h>

#include "base/base.h"
#include "base/settings.h"
#include "entry/nvtx_tools.h"
#include "entry/ranges.h"
#include "stack/python_code.h"

typedef void (*nvtx_function)(void);

struct nvtx_callbacks {
    size_t size;
    int (*module_table)(int module, nvtx_function ***table, unsigned *size);
};

struct nvtx_attributes {
    char before[32];
    int32_t message_type;
    const void *message;
};

enum { CALLBACKS_TABLE = 1, CORE = 1, CORE2 = 5, MESSAGE_WIDE = 2, MESSAGE_REGISTERED = 3 };
enum { NO_PUSH_POP_TRACKING = -2 }; /* what push and pop return when there is no tool */
enum { NAME_SIZE = 256 };

/* Handles of domains and registered strings are the texts themselves, kept for good. */
static const char *keep(const char *text) {
    static VT_PER_PROCESS struct kept {
        UT_hash_handle hh;
        char text[];
    } * table;
    if (!text || !vt_lock())
        return NULL;
    struct kept *kept;
    size_t size = strnlen(text, NAME_SIZE - 1);
    HASH_FIND(hh, table, text, size, kept);
    if (!kept && (kept = vt_new(sizeof *kept + size + 1))) {
        memcpy(kept->text, text, size);
        HASH_ADD(hh, table, text, size, kept);
    }
    vt_unlock();
    return kept ? kept->text : NULL;
}

/* The handle of every domain whose ranges are dropped. */
static const char left_out[] = "";

/* XLA and CCCL put a range around each of their own steps, which would bury the program's phases.
 * XLA is refused its domain: given one, it sends its annotations here and not to jax.profiler. CCCL
 * would take a refusal for the default domain. */
static const char *create_domain(const char *name) {
    if (!name || vt_option(VT_OPTION_NVTX) == VT_NVTX_ALL)
        return keep(name);
    return !strcmp(name, "TSL") ? NULL : !strcmp(name, "CCCL") ? left_out : keep(name);
}

static const char *narrow(const wchar_t *text, char buffer[NAME_SIZE]) {
    struct vt_python_text wide = {text, text ? wcslen(text) : 0, sizeof *text};
    return vt_python_utf8(wide, buffer, NAME_SIZE);
}

static const char *or_unnamed(const char *name) {
    return name && *name ? name : "(unnamed)";
}

static const char *name_of(const char *domain, const struct nvtx_attributes *event,
                           char buffer[2 * NAME_SIZE]) {
    char narrowed[NAME_SIZE];
    bool named = event && event->message_type > 0 && event->message_type <= MESSAGE_REGISTERED;
    const char *name = named ? event->message : NULL;
    if (named && event->message_type == MESSAGE_WIDE)
        name = narrow(event->message, narrowed);
    char *end = buffer; /* libraries push a range for each call, and snprintf is slow */
    if (domain)
        end = mempcpy(mempcpy(end, domain, strnlen(domain, NAME_SIZE - 2)), ": ", 2);
    name = or_unnamed(name);
    *(char *)mempcpy(end, name, strnlen(name, NAME_SIZE - 1)) = 0;
    return buffer;
}

static int domain_push(const char *domain, const struct nvtx_attributes *event) {
    char name[2 * NAME_SIZE];
    if (domain != left_out)
        vt_range_push(domain, name_of(domain, event, name));
    return NO_PUSH_POP_TRACKING;
}

static int domain_pop(const char *domain) {
    if (domain != left_out)
        (void)vt_range_pop(domain);
    return NO_PUSH_POP_TRACKING;
}

static uint64_t domain_start(const char *domain, const struct nvtx_attributes *event) {
    char name[2 * NAME_SIZE];
    return domain == left_out ? 0 : vt_range_start(name_of(domain, event, name));
}

static void domain_end(const char *domain, uint64_t range) {
    (void)domain;
    vt_range_end(range);
}

static const char *create_wide_domain(const wchar_t *name) {
    return create_domain(narrow(name, (char[NAME_SIZE]){0}));
}

static const char *register_string(const char *domain, const char *text) {
    return domain == left_out ? left_out : keep(text);
}

static const char *register_wide(const char *domain, const wchar_t *text) {
    return register_string(domain, narrow(text, (char[NAME_SIZE]){0}));
}

static int push_event(const struct nvtx_attributes *event) {
    return domain_push(NULL, event);
}

static int push_text(const char *text) {
    vt_range_push(NULL, or_unnamed(text));
    return NO_PUSH_POP_TRACKING;
}

static int push_wide(const wchar_t *text) {
    return push_text(narrow(text, (char[NAME_SIZE]){0}));
}

static int pop(void) {
    return domain_pop(NULL);
}

static uint64_t start_event(const struct nvtx_attributes *event) {
    return domain_start(NULL, event);
}

static uint64_t start_text(const char *text) {
    return vt_range_start(or_unnamed(text));
}

static uint64_t start_wide(const wchar_t *text) {
    return start_text(narrow(text, (char[NAME_SIZE]){0}));
}

VT_EXPORT int InitializeInjectionNvtx2(const void *(*export_table)(uint32_t id));

int InitializeInjectionNvtx2(const void *(*export_table)(uint32_t id)) {
    static const struct {
        int module;
        unsigned slot;
        void *function;
    } callbacks[] = {
        {CORE, 4, start_event},       {CORE, 5, start_text},
        {CORE, 6, start_wide},        {CORE, 7, vt_range_end},
        {CORE, 8, push_event},        {CORE, 9, push_text},
        {CORE, 10, push_wide},        {CORE, 11, pop},
        {CORE2, 2, domain_start},     {CORE2, 3, domain_end},
        {CORE2, 4, domain_push},      {CORE2, 5, domain_pop},
        {CORE2, 10, register_string}, {CORE2, 11, register_wide},
        {CORE2, 12, create_domain},   {CORE2, 13, create_wide_domain},
    };
    __typeof__(&InitializeInjectionNvtx2) other = vt_nvtx_hidden_tool(export_table);
    if (other)
        return other(export_table);
    const struct nvtx_callbacks *nvtx = export_table(CALLBACKS_TABLE);
    for (size_t i = 0; nvtx && i < VT_COUNT(callbacks); i++) {
        nvtx_function **table;
        unsigned size;
        if (nvtx->module_table(callbacks[i].module, &table, &size) && callbacks[i].slot < size &&
            table[callbacks[i].slot])
            *table[callbacks[i].slot] = (nvtx_function)callbacks[i].function;
    }
    return nvtx != NULL;
}
