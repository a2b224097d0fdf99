#include <errno.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "command/collect.h"
#include "command/commands.h"
#include "command/formats.h"
#include "command/output.h"
#include "command/row_flags.h"
#include "report/runs.h"
#include "report/save.h"
#include "view/text.h"
#include "vramtrack/options.h"

enum { FIRST_OPTION = 256 };

struct request {
    const char *file;                 /* -o, if it names no folder */
    mode_t mode;                      /* of the file that it replaces; else 0 */
    const char *folder;               /* for a report that has no name of its own */
    bool folder_named;                /* by a flag or a variable */
    const struct vt_format_row *view; /* what `file` gets; NULL for the report itself */
    bool quiet;
};

static struct request read_flags(int argc, char **argv) {
    struct request request = {0};
    bool by_flag[VT_OPTION_COUNT] = {0};
    for (int flag; (flag = vt_next_flag(&vt_run_command, argc, argv)) != -1;) {
        if (flag == 'o')
            request.file = optarg;
        else if (flag == 'q')
            request.quiet = true;
        else if (!vt_row_flag(flag))
            by_flag[flag - FIRST_OPTION] =
                !setenv(vt_option_row(flag - FIRST_OPTION)->variable, optarg, 1);
    }
    for (int id = 0; id < VT_OPTION_COUNT; id++) {
        const struct vt_option *option = vt_option_row(id);
        const char *value = getenv(option->variable);
        if (value && *value && option->parse(value) < 0)
            vt_usage_error("%s%s takes %s, not '%.60s': %s%s", by_flag[id] ? "--" : "",
                           by_flag[id] ? option->flag : option->variable, option->value, value,
                           option->help, vt_suggestion(value, "", option->value));
    }
    if (optind == argc)
        vt_usage_error("name a command to run");
    if (vt_equal(request.file, "-"))
        vt_usage_error("stdout is the program's: name a file for the report");
    return request;
}

/* An old report must not pass for this run's, however this run ends. A device or an inherited
 * descriptor is left alone, and a symbolic link keeps pointing at the report. */
static bool remove_old_file(struct request *request) {
    struct stat old;
    const char *file = request->file;
    if (stat(file, &old) || !S_ISREG(old.st_mode) || vt_starts(file, "/dev/std") ||
        vt_starts(file, "/dev/fd/") || vt_starts(file, "/proc/"))
        return true;
    request->mode = old.st_mode & 0777;
    if (!lstat(file, &old) && S_ISLNK(old.st_mode))
        request->file = vt_or(realpath(file, vt_keep(PATH_MAX)), file);
    return !unlink(request->file) || vt_error("cannot replace %s: %s", file, strerror(errno));
}

/* Finds out before the run, which may take hours, whether its report can be written. */
static bool prepare_output(struct request *request, char *const *command) {
    const char *variable = vt_option_row(VT_OPTION_DIR)->variable, *folder = getenv(variable);
    if (request->file && (vt_ends(request->file, "/") || vt_is_folder(request->file))) {
        folder = request->file;
        request->file = NULL;
    }
    request->folder_named = folder && *folder;
    folder = request->folder_named ? folder : ".";
    const struct vt_format_row *format =
        &vt_formats[vt_output_format(&vt_report_command, -1, request->file)];
    request->view = format == vt_formats || vt_equal(format->name, "json") ? NULL : format;
    vt_protect_command(request->file, command);
    if (request->file ? !vt_check_writable(request->file) || !remove_old_file(request)
                      : !vt_make_folder(folder))
        return false;
    request->folder = vt_or(realpath(folder, vt_keep(PATH_MAX)), folder);
    setenv(variable, request->folder, 1);
    return true;
}

/* If the program died of a signal we die of it too, so that our parent sees the same. */
static int end_like(int status) {
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, WTERMSIG(status));
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(WTERMSIG(status), SIG_DFL);
    raise(WTERMSIG(status));
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    return 128 + WTERMSIG(status);
}

/* A run that used no CUDA leaves no report unasked. In a folder that was named for reports, one
 * that failed does, or the other reports there would pass for the whole job. */
static bool needs_report(const struct request *request, const struct vt_child *child,
                         const json_t *report) {
    return (request->file && !request->view) || vt_length(report, KEY_processes) ||
           vt_length(report, KEY_unreadable) || vt_lost_processes(report) ||
           (!request->file && request->folder_named && child->outcome.status);
}

static const char *save_report(const struct request *request, const struct vt_child *child,
                               const json_t *report) {
    const json_t *only = vt_length(report, KEY_processes) == 1
                             ? json_array_get(json_object_get(report, KEY_processes), 0)
                             : NULL;
    return vt_save(report, request->view ? NULL : request->file, request->folder,
                   only ? vt_string(only, KEY_program) : child->name,
                   only ? vt_int(only, KEY_pid) : child->outcome.pid);
}

static bool save_view(const struct request *request, const json_t *report) {
    struct vt_new_file file;
    if (!vt_begin_file(&file, request->file))
        return false;
    request->view->write(file.stream, report, (struct vt_export_options){.text = VT_TEXT_DEFAULTS});
    return vt_end_file(&file);
}

/* A view cannot be read back, so the report is saved beside it. Returns false if either could not
 * be written. */
static bool finish(const struct request *request, struct vt_child *child) {
    json_t *report = vt_collect(child);
    bool any = vt_length(report, KEY_processes), written = true;
    const char *path = NULL, *lost = vt_lost_processes(report);
    if (needs_report(request, child, report))
        written = (path = save_report(request, child, report)) != NULL;
    child->keep |= !written && any;
    if (any)
        vt_check_row_flags(report, NULL);
    if (!request->quiet && child->outcome.started && (any || (!child->keep && !lost)))
        vt_summarize(report, any ? path : NULL);
    else if (lost)
        vt_error("%s", lost);
    if (request->view)
        written &= save_view(request, report);
    if (request->mode)
        (void)chmod(request->file, request->mode);
    json_decref(report);
    return written;
}

/* If we are killed, or cannot write the report, the other reports in the folder must not pass for
 * the whole job. Returns the path of the file that says so, or NULL. */
static const char *mark_unfinished(const struct request *request, const char *id) {
    if (request->file || !request->folder_named)
        return NULL;
    const char *path =
        vt_format("%s/" VT_UNFINISHED_PREFIX "%s" VT_UNFINISHED_SUFFIX, request->folder, id);
    return vt_write_file(path, "", 0) ? path : NULL;
}

static int run(int argc, char **argv) {
    struct request request = read_flags(argc, argv);
    if (!prepare_output(&request, argv + optind))
        return VT_EXIT_USAGE;
    struct vt_child child = {.id = vt_new_run_id(), .kept_file = request.file};
    const char *mark = mark_unfinished(&request, child.id);
    bool tried = vt_child_run(&child, argv + optind), written = true;
    if (child.outcome.started || (tried && !request.file))
        written = finish(&request, &child);
    if (mark && tried && written)
        unlink(mark);
    vt_child_clean(&child);
    if (!tried || (!written && !child.outcome.status))
        return VT_EXIT_USAGE;
    return end_like(child.outcome.status);
}

#define FLAG_ROW(id, flag, value, parser, fallback, help)                                          \
    {FIRST_OPTION + VT_OPTION_##id, flag, value, help "; or set VRAMTRACK_" #id},

static const struct vt_flag_row flags[] = {
    {'o', "output", "PATH",
     "the report's file, or a folder for it; a name that ends in .html, .md, .svg, .csv, .folded, "
     ".pb.gz or .prom gets that view, beside the usual report"},
    {'q', "quiet", NULL, "print no summary; errors are still printed"},
    VT_ROW_FLAGS,
    VT_OPTIONS(FLAG_ROW){0}};

const struct vt_command vt_run_command = {
    .name = "run",
    .operands = "[--] COMMAND [ARGUMENTS...]",
    .summary = "run a program, and report which lines hold its GPU memory",
    .description = "Runs a program and all that it starts, and writes one report. Exits with the "
                   "program's status, or with 2 if that is 0 and the report cannot be written.",
    .flags = flags,
    .flags_first = true,
    .run = run,
};
