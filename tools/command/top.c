#include <locale.h>
#include <time.h>
#include <unistd.h>
#include <utlist.h>

#include "command/commands.h"
#include "command/row_flags.h"
#include "top/find.h"
#include "top/top.h"
#include "vramtrack/options.h"

enum { ONCE_LINES = 28 };

static bool nothing_found(const struct vt_top *top) {
    if (top->path)
        return vt_error("the folder %s holds no ledger", top->path);
    if (top->root)
        return vt_error("neither process %d nor any that it started has a ledger: it is not under "
                        "vramtrack, is another user's, or has not used CUDA yet",
                        top->root);
    return vt_error(
        "none of your processes has a ledger; start one with: vramtrack run -- COMMAND");
}

static bool print_once(struct vt_top *top) {
    if (!top->watches)
        return nothing_found(top);
    bool running = false;
    struct vt_watch *watch;
    DL_FOREACH(top->watches, watch)
        running |= watch->pid != 0;
    /* Growth takes two readings. */
    if (running)
        nanosleep(&(struct timespec){top->interval_ms / 1000, top->interval_ms % 1000 * 1000000L},
                  NULL);
    if (!vt_top_read(top))
        return false;
    for (int i = 0, count = vt_top_count(top); i < count; i++) {
        if (i)
            putchar('\n');
        vt_watch_gather(top->shown.watch, top->by);
        vt_top_draw(stdout, top, ONCE_LINES, false);
        top->shown = vt_top_subject(top, 1);
    }
    return true;
}

static int run_top(int argc, char **argv) {
    struct vt_top top = {.interval_ms = 1000};
    bool once = !isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO);
    for (int flag; (flag = vt_next_flag(&vt_top_command, argc, argv)) != -1;) {
        vt_row_flag(flag);
        once |= flag == '1';
        top.tensors |= flag == 't';
        if (flag == 'b')
            top.by = (enum vt_by)vt_choice_flag();
        if (flag == 'i')
            top.interval_ms = vt_number_flag(10);
    }
    top.tensors |= top.by >= VT_BY_CATEGORY;
    const char *operand = optind < argc ? argv[optind++] : NULL;
    vt_no_operands(argc, argv);
    top.root = operand ? (pid_t)VT_MAX(vt_parse_count(operand), 0) : 0;
    top.path = top.root ? NULL : operand;
    setlocale(LC_CTYPE, "");

    bool fine =
        !top.root || vt_is_running(top.root) || vt_error("there is no process %d", top.root);
    fine = fine && vt_top_read(&top) && (once ? print_once(&top) : vt_top_terminal(&top));
    struct vt_watch *watch, *next;
    DL_FOREACH_SAFE(top.watches, watch, next)
        vt_watch_close(watch);
    return fine ? VT_EXIT_OK : VT_EXIT_USAGE;
}

static const struct vt_flag_row flags[] = {
    {'1', "once", NULL, "print plain text and end (the default without a terminal)"},
    {'i', "interval-ms", "MILLISECONDS", "time between readings (default: 1000)"},
    {'t', "tensors", NULL, "list the tensors' sites, not the footprint's"},
    {'b', "by", VT_BY_NAMES, "what makes a row (default: site)"},
    VT_ROW_FLAGS,
    {0},
};

const struct vt_command vt_top_command = {
    .name = "top",
    .operands = "[PID|PATH]",
    .summary = "watch a running program's GPU memory",
    .description =
        "Shows the footprint, and the largest and fastest-growing sites, of a program that "
        "runs under vramtrack. It reads the ledger, and never stops the program. A PID "
        "includes all that it started; a PATH is a ledger or a folder of them; with "
        "neither, it finds all your tracked processes.",
    .flags = flags,
    .run = run_top,
};
