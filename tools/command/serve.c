#include <sys/stat.h>

#include "base/files.h"
#include "command/commands.h"
#include "ledger/live.h"
#include "load/decode.h"
#include "load/load.h"
#include "serve/server.h"
#include "top/find.h"
#include "vramtrack/options.h"

enum { DEFAULT_PORT = 9840, LAST_PORT = 65535 };

/* A ledger is only opened here. Naming its frames would fill this process's caches for good. */
static bool check_file(struct vt_reader *reader) {
    struct stat file;
    if (vt_equal(reader->path, "-") || (!stat(reader->path, &file) && !S_ISREG(file.st_mode)))
        return vt_error("%s is no file that can be read again and again",
                        vt_input_name(reader->path));
    size_t size;
    char *bytes = vt_read_decoded(reader->path, &size);
    struct vt_ledger ledger = {0};
    json_t *report = vt_report_new();
    bool sound =
        bytes && (vt_is_ledger(bytes, size) ? vt_ledger_open(&ledger, bytes, size, reader->path)
                                            : vt_load(report, reader->path));
    reader->replay = !(sound && ledger.header && vt_ledger_is_live(&ledger));
    vt_ledger_close(&ledger);
    json_decref(report);
    free(bytes);
    return sound;
}

/* A mistyped operand is refused at the start. Later, a program that has ended has no series. */
static bool check_operand(struct vt_reader *reader) {
    if (reader->root)
        return vt_is_running(reader->root) || vt_error("there is no process %d", reader->root);
    return !reader->path || vt_is_folder(reader->path) || check_file(reader);
}

static int serve(int argc, char **argv) {
    struct vt_reader reader = {.options.text = VT_TEXT_DEFAULTS};
    const char *address = "127.0.0.1";
    int port = DEFAULT_PORT;
    for (int flag; (flag = vt_next_flag(&vt_serve_command, argc, argv)) != -1;) {
        if (flag == 'a')
            address = optarg;
        if (flag == 'p' && (port = vt_number_flag(0)) > LAST_PORT)
            vt_usage_error("--port takes a number up to %d, not '%s'", LAST_PORT, optarg);
        if (flag == 't')
            reader.options.text.top = vt_number_flag(1);
    }
    const char *operand = optind < argc ? argv[optind++] : NULL;
    vt_no_operands(argc, argv);
    reader.root = operand ? (pid_t)VT_MAX(vt_parse_count(operand), 0) : 0;
    reader.path = reader.root ? NULL : operand;
    if (check_operand(&reader))
        vt_serve(&reader, address, port);
    return VT_EXIT_USAGE;
}

static const struct vt_flag_row flags[] = {
    {'p', "port", "N", "the port to listen on; 0 takes a free one (default: 9840)"},
    {'a', "address", "ADDRESS",
     "the address to listen on; 0.0.0.0 lets other machines in (default: 127.0.0.1)"},
    {'t', "top", "N", "name N sites in each metric by site, and sum the rest (default: 10)"},
    {0},
};

const struct vt_command vt_serve_command = {
    .name = "serve",
    .operands = "[PID|PATH]",
    .summary = "serve running programs' GPU memory to Prometheus and pprof",
    .description =
        "Serves /metrics and /debug/pprof/heap over HTTP, for programs that run under vramtrack. "
        "It reads their ledgers, and never stops them. A PID includes all that it started; a PATH "
        "is a ledger or a folder of them; with neither, it finds all your tracked processes.",
    .flags = flags,
    .run = serve,
};
