/* The commands. Each declares its flags in a table, from which parsing and help are made. */
#ifndef VT_COMMANDS_H
#define VT_COMMANDS_H

#include <getopt.h>

#include "base/base.h"

struct vt_flag_row {
    int key;           /* vt_next_flag returns this. 'o' also makes the short flag -o. */
    const char *name;  /* It has no dashes in front. */
    const char *value; /* This is "N", the choices as "a|b", or NULL for no value. */
    const char *help;
};

struct vt_command {
    const char *name;
    const char *operands;            /* The usage line shows these. */
    const char *summary;             /* This is one line, or NULL to hide the command. */
    const char *description;         /* Its help starts with this paragraph. */
    const struct vt_flag_row *flags; /* A row of zeros ends them. */
    bool flags_first;                /* The first operand ends the flags. */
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

/* Does the same for an unknown flag, choosing among these rows, --help and --version. */
const char *vt_flag_suggestion(const char *typed, const struct vt_flag_row *flags);

/* The next flag's key, with its value in optarg; or -1, with the first operand at optind. It deals
 * with --help, --version and bad flags itself. */
int vt_next_flag(const struct vt_command *command, int argc, char **argv);

/* These parse the value of the flag just read, as a whole number, a size, or the index of one of
 * its choices. A bad value ends the command. */
int vt_number_flag(int least);
int64_t vt_size_flag(void);
int vt_choice_flag(void);

/* Refuses any operand. */
void vt_no_operands(int argc, char **argv);

#endif
