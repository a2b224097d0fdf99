#include "frames/place.h"

#define HAVE_DECL_BASENAME 1
#include <demangle.h>

const char *vt_rust_name(const char *symbol) {
    char *plain = symbol ? rust_demangle(symbol, DMGL_NO_OPTS) : NULL;
    const char *result = plain ? vt_format("%s", plain) : NULL;
    free(plain);
    return result;
}

const char *vt_demangle(const char *name) {
    if (!name)
        return NULL;
    char *bare = vt_format("%.*s", (int)strcspn(name + (*name != 0), ".@") + 1, name);
    char *plain = cplus_demangle_v3(bare, DMGL_NO_OPTS);
    const char *result = plain ? vt_format("%s", plain) : bare;
    free(plain);
    return result;
}
