/* `vramtrack kernel install`. Only Jupyter's own library knows where its kernels go, so this finds
 * a Python that has it, and leaves the rest to the Python package's _kernel.py. */
#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "base/files.h"
#include "command/child.h"
#include "command/commands.h"

/* The package of a tarball or of `cmake --install` lies where no Python looks for it. */
static const char starter[] =
    "import importlib.util, sys\n"
    "sys.path[:] = [folder for folder in sys.path if folder] + [sys.argv[1]]\n"
    "if not importlib.util.find_spec('vramtrack'):\n"
    "    print(f'vramtrack: {sys.executable} lacks the package vramtrack. Install it there, '\n"
    "          'or name another Python with --python', file=sys.stderr)\n"
    "    sys.exit(2)\n"
    "from vramtrack._kernel import install\n"
    "sys.exit(install(*sys.argv[2:]))\n";

/* The Python of the environment that vramtrack is installed in, else the first on PATH. */
static const char *default_python(const char *prefix) {
    bool is_environment = !access(vt_format("%s/pyvenv.cfg", prefix), F_OK) ||
                          vt_is_folder(vt_format("%s/conda-meta", prefix));
    return is_environment ? vt_format("%s/bin/python", prefix) : "python3";
}

static int install_kernel(int argc, char **argv) {
    const char *python = NULL, *name = "vramtrack", *destination = "";
    for (int flag; (flag = vt_next_flag(&vt_kernel_command, argc, argv)) != -1;) {
        if (flag == 'y')
            python = optarg;
        if (flag == 'n')
            name = optarg;
        if (flag == 'p')
            destination = optarg;
    }
    if (optind == argc)
        vt_usage_error("say what to do: vramtrack kernel install");
    const char *action = argv[optind++];
    if (!vt_equal(action, "install"))
        vt_usage_error("unknown action '%s'%s", action, vt_suggestion(action, "", "install"));
    vt_no_operands(argc, argv);
    const char *library = vt_find_library();
    if (!library)
        return VT_EXIT_USAGE;
    const char *prefix = vt_format("%.*s..", (int)(vt_basename(library) - library), library);
    prefix = vt_or(realpath(prefix, vt_keep(PATH_MAX)), prefix);
    python = vt_or(python, default_python(prefix));
    execlp(python, python, "-c", starter, vt_format("%s/share/vramtrack/python", prefix), library,
           name, destination, (char *)NULL);
    vt_error("cannot run %s: %s; name a Python with --python", python, strerror(errno));
    return VT_EXIT_USAGE;
}

static const struct vt_flag_row flags[] = {
    {'y', "python", "PATH",
     "the Python that runs the notebooks (default: that of the environment that vramtrack is "
     "installed in, else python3)"},
    {'n', "name", "NAME", "the kernel's name (default: vramtrack)"},
    {'p', "prefix", "FOLDER", "install it for the Jupyter in this prefix, and not for this user"},
    {0},
};

const struct vt_command vt_kernel_command = {
    .name = "kernel",
    .operands = "install",
    .summary = "add a Jupyter kernel in which %%vramtrack measures a cell",
    .description = "Adds a Jupyter kernel that starts with the library preloaded. It keeps the "
                   "VRAMTRACK_ variables and the LD_PRELOAD that are set now. To remove it, run: "
                   "jupyter kernelspec remove vramtrack",
    .flags = flags,
    .run = install_kernel,
};
