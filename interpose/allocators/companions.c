#include "allocators/companions.h"

#include <errno.h>

#include "base/image.h"
#include "base/loader.h"

VT_RARE static struct vt_companions *find(const void *beside, const char *const *names) {
    const char *path = vt_image_path(beside), *name = basename(path);
    struct vt_companions *found = vt_new(sizeof *found + strlen(name) + 1);
    if (!found)
        return NULL;
    found->beside = beside;
    found->library = memcpy(found + 1, name, strlen(name) + 1);
    for (size_t i = 0; *path && names[i]; i++)
        found->functions[i] = vt_symbol_in(path, names[i]);
    return found;
}

const struct vt_companions *vt_companions(struct vt_companions **list, const void *beside,
                                          const char *const *names) {
    struct vt_companions *entry;
    LL_SEARCH_SCALAR(VT_LOAD(*list), entry, beside, beside);
    if (entry || !vt_tracking())
        return entry;
    int error = errno;
    entry = find(beside, names);
    errno = error;
    /* Two threads may each add the same entry, which does no harm. */
    while (entry && !__atomic_compare_exchange_n(list, &entry->next, entry, true, __ATOMIC_RELEASE,
                                                 __ATOMIC_RELAXED)) {
    }
    return entry;
}
