/* NVTX and Kokkos each load the one tool that a variable names. We answer their getenv when the
 * variable is unset, rather than set it: the program's environment stays as it was, and any tool
 * that sets it, at any time, comes first. */
#include <errno.h>
#include <unistd.h>

#include "allocators/kokkos.h"
#include "base/base.h"
#include "base/loader.h"
#include "base/settings.h"
#include "entry/nvtx_tools.h"

static char *(*next_getenv)(const char *);

/* Until this has run, getenv reads the environment by itself. */
__attribute__((constructor)) static void find_next_getenv(void) {
    VT_STORE(next_getenv, vt_symbol(RTLD_NEXT, "getenv"));
}

/* The rest of `text` if it starts with `prefix`. Allocators and sanitizers call getenv while they
 * start, so this uses nothing of the C library. */
static char *after(const char *text, const char *prefix) {
    while (*prefix && *text == *prefix)
        text++, prefix++;
    return *prefix ? NULL : (char *)text;
}

static char *value_of(const char *name) {
    char *(*real)(const char *) = VT_LOAD(next_getenv);
    char *value = real ? real(name) : NULL, *rest;
    for (char **entry = environ; !real && !value && *name && entry && *entry; entry++)
        if ((rest = after(*entry, name)) && *rest == '=')
            value = rest + 1;
    return value;
}

static bool may_be_tool(const char *name, const void *caller) {
    if (!strcmp(name, "NVTX_INJECTION64_PATH"))
        return vt_option(VT_OPTION_NVTX) != VT_NVTX_OFF && !vt_nvtx_has_tool(caller);
    return !value_of(VT_KOKKOS_VARIABLE) && !value_of(VT_KOKKOS_OLD_VARIABLE) &&
           vt_kokkos_wants_tool(name, caller);
}

VT_EXPORT char *getenv(const char *name) {
    char *value = value_of(name);
    if (value || !(after(name, "NVTX_") || after(name, "KOKKOS_")))
        return value;
    int error = errno;
    bool ours = *vt_settings()->library && may_be_tool(name, __builtin_return_address(0));
    errno = error;
    return ours ? (char *)vt_settings()->library : NULL;
}
