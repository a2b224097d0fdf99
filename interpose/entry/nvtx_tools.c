/* Where its variable is unset, NVTX looks for a tool that is linked in, and then for a file
 * that tells it to ask the driver. */
#include "entry/nvtx_tools.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/image.h"
#include "base/loader.h"

/* The symbol is hidden, so the loader cannot be asked, and a stripped module cannot tell. */
static bool links_tool(const void *caller) {
    struct vt_hidden_symbol pointer = {.name = "InitializeInjectionNvtx2_fnptr"};
    vt_image_symbols(caller, &pointer, 1);
    return pointer.size == sizeof(void *) && *(void **)pointer.address;
}

static bool driver_has_tool(void) {
    static const char file[] = "/nvidia/nvtx/nvtx-cuda.yaml";
    if (!access("/run/nvidia/nvtx/nvtx-cuda.yaml", F_OK))
        return true;
    if (!geteuid())
        return !access("/run/nvidia/nvtx/user.0/nvtx-cuda.yaml", F_OK);
    const char *folder = getenv("XDG_RUNTIME_DIR");
    char path[PATH_MAX];
    return folder && snprintf(path, sizeof path, "%s%s", folder, file) < (int)sizeof path &&
           !access(path, F_OK);
}

bool vt_nvtx_has_tool(const void *caller) {
    return links_tool(caller) || driver_has_tool();
}

void *vt_nvtx_hidden_tool(const void *caller) {
    const char *path = vt_image_path(caller);
    void *entry = *path ? vt_symbol_in(path, "InitializeInjectionNvtx2") : NULL;
    /* A tool that is merely loaded, as CUPTI is with PyTorch, has not asked to be started. */
    return entry && !vt_is_ours(entry) && links_tool(caller) ? entry : NULL;
}
