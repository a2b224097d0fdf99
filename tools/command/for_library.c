/* What the library starts the command for. Library and command come from one build, so these may
 * change between releases. */
#include <signal.h>
#include <unistd.h>

#include "base/files.h"
#include "command/commands.h"
#include "convert/convert.h"
#include "convert/ending.h"
#include "diagnose/advice.h"
#include "load/load.h"
#include "report/save.h"
#include "view/text.h"
#include "vramtrack/options.h"

/* The library starts us with every signal blocked, and its time limit is an alarm. */
static void reset_signals(void) {
    sigset_t none;
    sigemptyset(&none);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static const char *save(json_t *report, const char *path, const char *folder) {
    vt_diagnose_report(report);
    const json_t *process = json_array_get(json_object_get(report, KEY_processes), 0);
    return vt_save(report, path, folder, vt_string(process, KEY_program), vt_int(process, KEY_pid));
}

/* LEDGER FOLDER: writes the report, prints the summary and removes the ledger. */
static int finish(int argc, char **argv) {
    reset_signals();
    json_t *report = vt_report_new();
    const char *path = NULL;
    if (argc == 3 && vt_load(report, argv[1])) {
        path = save(report, NULL, argv[2]);
        if (path)
            unlink(argv[1]);
        vt_summarize(report, vt_or(path, argv[1]));
    }
    json_decref(report);
    return path ? VT_EXIT_OK : VT_EXIT_USAGE;
}

/* LEDGER FOLDER [PATH]: writes a report from a ledger's copy, removes that, and prints the path. */
static int snapshot(int argc, char **argv) {
    reset_signals();
    json_t *report = vt_report_new();
    bool loaded = argc >= 3 && vt_load(report, argv[1]);
    if (loaded)
        unlink(argv[1]); /* the program may exit before it gets to that */
    VT_EACH(process, report, KEY_processes)
        vt_mark_running(process);
    const char *path = loaded ? save(report, argv[3], argv[2]) : NULL;
    if (path)
        fputs(path, stdout);
    json_decref(report);
    return path ? VT_EXIT_OK : VT_EXIT_USAGE;
}

/* LEDGER SITE: prints that site's headline. */
static int place(int argc, char **argv) {
    reset_signals();
    size_t size;
    struct vt_ledger ledger;
    char *bytes = argc == 3 ? vt_read_file(argv[1], &size) : NULL;
    json_t *process = NULL;
    if (bytes && vt_ledger_open(&ledger, bytes, size, argv[1])) {
        process = vt_convert_site(&ledger, (uint64_t)vt_parse_count(argv[2]));
        VT_EACH(site, process, KEY_sites)
            fputs(vt_place_text(process, site), stdout);
        vt_ledger_close(&ledger);
    }
    int status = process ? VT_EXIT_OK : VT_EXIT_USAGE;
    json_decref(process);
    free(bytes);
    return status;
}

const struct vt_command vt_finish_command = {.name = "--finish", .run = finish};
const struct vt_command vt_snapshot_command = {.name = "--snapshot", .run = snapshot};
const struct vt_command vt_place_command = {.name = "--place", .run = place};
