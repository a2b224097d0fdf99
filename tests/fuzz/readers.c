/* libFuzzer's entry to the readers. READER names one: ledger, report or size. */
#include <getopt.h>
#include <sys/mman.h>
#include <unistd.h>

#include "command/commands.h"
#include "command/formats.h"
#include "load/load.h"
#include "vramtrack/ledger.h"
#include "vramtrack/options.h"

#define MUST(condition) ((condition) ? (void)0 : abort())

static void read_size(const char *text) {
    for (unsigned id = 0; id < VT_OPTION_COUNT; id++)
        MUST(vt_option_row(id)->parse(text) >= -1);
    char *unit;
    size_t digits = strspn(text, "0123456789");
    int64_t size = vt_parse_size(text), whole = strtoll(text, &unit, 10);
    MUST(size < 0 || digits || *text == '.');
    if (digits && digits < 10 && (!*unit || vt_equal(unit, "MiB") || vt_equal(unit, " kB")))
        MUST(size == whole * (!*unit ? 1 : *unit == 'M' ? VT_MIB : 1000));
}

static void run(const struct vt_command *command, char **arguments) {
    int count = 0;
    while (arguments[count])
        count++;
    optind = 0;
    MUST(command->run(count, arguments) <= VT_EXIT_CANNOT_JUDGE);
}

/* Whatever can be read must go through every view. A digest picks one, to keep a run short. */
static void read_file(const uint8_t *bytes, size_t size) {
    int fd = memfd_create("input", 0);
    char path[32];
    MUST(fd >= 0 && write(fd, bytes, size) == (ssize_t)size);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    json_t *report = vt_report_new();
    if (vt_load(report, path)) {
        unsigned pick = 0, formats = 1;
        for (size_t i = 0; i < size; i++)
            pick = pick * 31 + bytes[i];
        for (const char *name = VT_FORMAT_NAMES; *name; name++)
            formats += *name == '|';
        struct vt_export_options options = {.text = VT_TEXT_DEFAULTS};
        options.text.stacks = pick >> 8 & 1;
        options.tensors = pick >> 9 & 1;
        options.timeline = pick >> 10 & 1;
        pick %= formats + 2;
        if (pick < formats)
            vt_formats[pick].write(stdout, report, options);
        else if (pick == formats)
            run(&vt_diff_command, (char *[]){"diff", path, path, NULL});
        else
            run(&vt_check_command,
                (char *[]){"check", path, "--baseline", path, "--max-leaked", "0", NULL});
    }
    json_decref(report);
    close(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    const char *reader = getenv("READER");
    if (vt_equal(reader, "size")) {
        char *text = vt_checked(strndup(size ? (const char *)bytes : "", size));
        read_size(text);
        free(text);
    } else if (vt_equal(reader, "report") || (size >= 8 && !memcmp(bytes, VT_LEDGER_MAGIC, 8))) {
        read_file(bytes, size);
    }
    return 0;
}
