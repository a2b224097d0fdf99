/* NVTX ranges become phases.
 *
 * Each copy of NVTX in a process loads the tool that NVTX_INJECTION64_PATH names, and there is room
 * for one. We answer that one getenv when the variable is unset, rather than set it: the program's
 * environment stays as it was, and any tool that sets it, at any time, comes first. */
#include <errno.h>
#include <unistd.h>
#include <wchar.h>

#include "base/base.h"
#include "base/loader.h"
#include "base/settings.h"
#include "entry/nvtx.h"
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

static char *(*next_getenv)(const char *);

void vt_nvtx_start(void) {
    VT_STORE(next_getenv, vt_symbol(RTLD_NEXT, "getenv"));
}

/* The rest of `text` if it starts with `prefix`. Allocators and sanitizers call getenv while they
 * start, so this uses nothing of the C library. */
static char *after(const char *text, const char *prefix) {
    while (*prefix && *text == *prefix)
        text++, prefix++;
    return *prefix ? NULL : (char *)text;
}

VT_EXPORT char *getenv(const char *name) {
    char *(*real)(const char *) = VT_LOAD(next_getenv);
    char *value = real ? real(name) : NULL, *rest;
    for (char **entry = environ; !real && !value && *name && entry && *entry; entry++)
        if ((rest = after(*entry, name)) && *rest == '=')
            value = rest + 1;
    if (value || !(rest = after(name, "NVTX_INJECTION64_PATH")) || *rest)
        return value;
    int error = errno;
    bool ours = vt_option(VT_OPTION_NVTX) && *vt_settings()->library &&
                !vt_nvtx_has_tool(__builtin_return_address(0));
    errno = error;
    return ours ? (char *)vt_settings()->library : NULL;
}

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
    vt_range_push(domain, name_of(domain, event, name));
    return NO_PUSH_POP_TRACKING;
}

static int domain_pop(const char *domain) {
    (void)vt_range_pop(domain);
    return NO_PUSH_POP_TRACKING;
}

static uint64_t domain_start(const char *domain, const struct nvtx_attributes *event) {
    char name[2 * NAME_SIZE];
    return vt_range_start(name_of(domain, event, name));
}

static void domain_end(const char *domain, uint64_t range) {
    (void)domain;
    vt_range_end(range);
}

static const char *keep_wide(const wchar_t *text) {
    return keep(narrow(text, (char[NAME_SIZE]){0}));
}

static const char *register_string(const char *domain, const char *text) {
    (void)domain;
    return keep(text);
}

static const char *register_wide(const char *domain, const wchar_t *text) {
    (void)domain;
    return keep_wide(text);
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
        {CORE, 4, start_event},
        {CORE, 5, start_text},
        {CORE, 6, start_wide},
        {CORE, 7, vt_range_end},
        {CORE, 8, push_event},
        {CORE, 9, push_text},
        {CORE, 10, push_wide},
        {CORE, 11, pop},
        {CORE2, 2, domain_start},
        {CORE2, 3, domain_end},
        {CORE2, 4, domain_push},
        {CORE2, 5, domain_pop},
        {CORE2, 10, register_string},
        {CORE2, 11, register_wide},
        {CORE2, 12, keep},
        {CORE2, 13, keep_wide},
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
