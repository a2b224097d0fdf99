#include "frames/privacy.h"

#include "frames/origin.h"

static bool has_folder(const char *path, const char *name) {
    return name && *name && strstr(vt_format("/%s", path), vt_format("/%s/", name));
}

struct vt_private vt_private_of(const struct vt_ledger *ledger) {
    return (struct vt_private){vt_ledger_text(ledger, ledger->header->cwd),
                               vt_ledger_text(ledger, ledger->header->home),
                               vt_ledger_text(ledger, ledger->header->user)};
}

const char *vt_public_path(struct vt_private private, const char *path) {
    if (!path || (*path == '<' && !strchr(path, '/')))
        return path;
    if (vt_python_relative(path))
        return vt_python_relative(path);
    const char *cwd = vt_or(private.cwd, "");
    const char *relative = *path == '/' ? NULL : path;
    /* Right below the root, as in /home or /scratch, the folders are people's. */
    if (*cwd && strchr(cwd + 1, '/') && vt_starts(path, vt_format("%s/", cwd)))
        relative = path + strlen(cwd) + 1;
    while (vt_starts(relative, "./"))
        relative += 2;
    if (!relative || has_folder(relative, "..") || has_folder(relative, "home") ||
        has_folder(relative, vt_basename(private.home)) || has_folder(relative, private.user))
        return vt_basename(path);
    return relative;
}
