#include "frames/privacy.h"

#include "frames/origin.h"

static bool has_folder(const char *path, const char *name) {
    return name && *name && strstr(vt_format("/%s", path), vt_format("/%s/", name));
}

const char *vt_public_path(const struct vt_ledger *ledger, const char *path) {
    if (!path || (*path == '<' && !strchr(path, '/')))
        return path;
    if (vt_python_relative(path))
        return vt_python_relative(path);
    const char *cwd = vt_or(vt_ledger_text(ledger, ledger->header->cwd), "");
    const char *home = vt_ledger_text(ledger, ledger->header->home);
    const char *relative = *path == '/' ? NULL : path;
    /* Right below the root, as in /home or /scratch, the folders are people's. */
    if (*cwd && strchr(cwd + 1, '/') && vt_starts(path, vt_format("%s/", cwd)))
        relative = path + strlen(cwd) + 1;
    while (vt_starts(relative, "./"))
        relative += 2;
    if (!relative || has_folder(relative, "..") || has_folder(relative, "home") ||
        has_folder(relative, vt_basename(home)) ||
        has_folder(relative, vt_ledger_text(ledger, ledger->header->user)))
        return vt_basename(path);
    return relative;
}
