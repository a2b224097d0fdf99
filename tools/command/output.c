#include "command/output.h"

#include <sys/stat.h>
#include <unistd.h>

#include "load/load.h"

const char *vt_output_flag(void) {
    return vt_equal(optarg, "-") ? NULL : optarg;
}

int vt_output_format(const struct vt_command *command, int chosen, const char *output) {
    static const struct {
        const char *suffix, *format;
    } suffixes[] = {{".json", "json"},     {".md", "markdown"}, {".xml", "junit"},
                    {".html", "html"},     {".svg", "svg"},     {".csv", "csv"},
                    {".folded", "folded"}, {".pb.gz", "pprof"}, {".prom", "prometheus"}};
    const char *format = NULL;
    for (size_t i = 0; chosen < 0 && output && i < VT_COUNT(suffixes); i++)
        if (vt_ends(output, suffixes[i].suffix))
            format = suffixes[i].format;
    const struct vt_flag_row *flag = command->flags;
    while (!vt_equal(flag->name, "format"))
        flag++;
    char *choices = vt_format("%s", flag->value);
    for (int index = 0; choices; index++)
        if (vt_equal(strsep(&choices, "|"), format))
            return index;
    return VT_MAX(chosen, 0);
}

static bool is_same(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_read_from(const struct stat *target, const char *input) {
    struct stat file;
    if (vt_equal(input, "-") ? fstat(STDIN_FILENO, &file) : stat(input, &file))
        return false;
    if (!S_ISDIR(file.st_mode))
        return is_same(&file, target);
    for (const char **path = access(input, R_OK) ? NULL : vt_list_folder(input, ""); path && *path;
         path++)
        if (!stat(*path, &file) && is_same(&file, target) && vt_is_folder_input(*path))
            return true;
    return false;
}

void vt_protect_inputs(const char *output, char *const *inputs, int count) {
    struct stat target;
    if (!output || stat(output, &target) || !S_ISREG(target.st_mode))
        return;
    for (int i = 0; i < count; i++)
        if (inputs[i] && is_read_from(&target, inputs[i]))
            vt_usage_error("%s is an input, and the output would replace it", output);
}

static void protect_file(const char *output, char *path) {
    if (!vt_is_folder(path))
        vt_protect_inputs(output, &path, 1);
}

void vt_protect_command(const char *output, char *const *command) {
    protect_file(output, "-");
    char *folders = strchr(command[0], '/') ? NULL : vt_format("%s", vt_or(getenv("PATH"), ""));
    for (char *const *word = command; *word; word++) {
        protect_file(output, *word);
        if (strchr(*word, '='))
            protect_file(output, strchr(*word, '=') + 1);
    }
    for (const char *folder; (folder = strsep(&folders, ":"));)
        protect_file(output, vt_format("%s/%s", *folder ? folder : ".", command[0]));
}

FILE *vt_output_open(struct vt_output *output, const char *path) {
    *output = (struct vt_output){0};
    if (path && !vt_begin_file(&output->file, path))
        exit(VT_EXIT_USAGE);
    return path ? output->file.stream : stdout;
}

bool vt_output_close(struct vt_output *output) {
    return !output->file.stream || vt_end_file(&output->file); /* main checks stdout */
}
