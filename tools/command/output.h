/* Where a command's result goes. */
#ifndef VT_OUTPUT_H
#define VT_OUTPUT_H

#include "base/files.h"
#include "command/commands.h"

/* The value of the flag -o just read; NULL for "-", which is stdout. */
const char *vt_output_flag(void);

/* The index of a choice of the command's flag --format: `chosen`, or if that is negative the one
 * that the output's suffix names, else the first. */
int vt_output_format(const struct vt_command *command, int chosen, const char *output);

/* Ends the command if `output` is one of these files, a report in one of these folders, or with "-"
 * the file on standard input. The output and any input may be NULL. */
void vt_protect_inputs(const char *output, char *const *inputs, int count);

/* The same for a program that is about to run: its own file, its standard input, and any file that
 * an argument names, alone or after "=". */
void vt_protect_command(const char *output, char *const *command);

struct vt_output {
    struct vt_new_file file;
};

/* A stream to stdout, or with a path to a file that is replaced whole when the stream is closed.
 * Ends the command if there can be no such file. */
FILE *vt_output_open(struct vt_output *output, const char *path);

/* On failure, says why. */
bool vt_output_close(struct vt_output *output);

#endif
