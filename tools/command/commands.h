/* The commands. Each declares its flags in a table, from which parsing and help are made. */
#ifndef VT_COMMANDS_H
#define VT_COMMANDS_H

#include <getopt.h>

#include "base/base.h"

struct vt_flag_row {
    int key;           /* what vt_next_flag returns; 'o' is also the short flag -o */
    const char *name;  /* without the dashes */
    const char *value; /* "N", or the choices as "a|b"; NULL if it takes none */
    const char *help;
};

struct vt_command {
    const char *name;
    const char *operands;            /* for the usage line */
    const char *summary;             /* one line; NULL: not for users */
    const char *description;         /* a paragraph */
    const struct vt_flag_row *flags; /* up to a row of zeros */
    bool flags_first;                /* the first operand ends the flags */
    /* Gets its own name as argv[0], and returns the exit status. */
    int (*run)(int argc, char **argv);
};

/* Those for users come first, and NULL last. */
extern const struct vt_command *const vt_commands[];

extern const struct vt_command vt_run_command, vt_report_command, vt_diff_command, vt_check_command,
    vt_baseline_command, vt_top_command, vt_serve_command, vt_kernel_command, vt_gpus_command,
    vt_doctor_command;

/* These are not for users. The library, `doctor` and notebooks start this program for them. */
extern const struct vt_command vt_cell_command, vt_verdict_command, vt_finish_command,
    vt_snapshot_command, vt_place_command, vt_probe_command;

/* Says what is wrong and where help is, and ends the command with status 2. */
_Noreturn void vt_usage_error(const char *format, ...) VT_PRINTF(1);

/* For the end of an error: "; did you mean X?" with the one of `choices`, given as "a|b", that is
 * most like the word that was typed, after `prefix`. It is "" if none is much like it. */
const char *vt_suggestion(const char *typed, const char *prefix, const char *choices);

/* The same for an unknown flag, as it was typed, among these rows, --help and --version. */
const char *vt_flag_suggestion(const char *typed, const struct vt_flag_row *flags);

/* The next flag's key, with its value in optarg; or -1, with the first operand at optind. It deals
 * with --help, --version and bad flags itself. */
int vt_next_flag(const struct vt_command *command, int argc, char **argv);

/* The value of the flag just read: a whole number, a size, or the index of one of its choices. */
int vt_number_flag(int least);
int64_t vt_size_flag(void);
int vt_choice_flag(void);

/* Refuses any operand. */
void vt_no_operands(int argc, char **argv);

#endif
