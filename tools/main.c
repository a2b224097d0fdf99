#include <errno.h>
#include <jansson.h>

#include "command/child.h"
#include "command/commands.h"
#include "manual/manual.h"

enum { HELP = 1, VERSION, LIB, MAN, COMPLETION };

static const struct vt_flag_row flags[] = {
    {LIB, "lib", NULL, "print the library's path, for LD_PRELOAD"},
    {MAN, "man", NULL, "print the man page, for `man -l -`"},
    {COMPLETION, "bash-completion", NULL, "print the script that completes commands and flags"},
    {VERSION, "version", NULL, "print the version"},
    {HELP, "help", NULL, "print the commands; after a command, its flags"},
    {0},
};

static void print_help(FILE *out) {
    fputs("Usage: vramtrack COMMAND [FLAGS]\n\n"
          "nvidia-smi says N MiB: which lines of code hold it?\n\n",
          out);
    for (size_t i = 0; vt_commands[i] && vt_commands[i]->summary; i++)
        fprintf(out, "  %-9s %s\n", vt_commands[i]->name, vt_commands[i]->summary);
    fputc('\n', out);
    for (const struct vt_flag_row *flag = flags; flag->name; flag++)
        fprintf(out, "  --%-16s %s\n", flag->name, flag->help);
    fputs("\nStart with: vramtrack run -- ./app\n", out);
}

static int print_library(void) {
    const char *library = vt_find_library();
    if (!library)
        return VT_EXIT_USAGE;
    if (!vt_fits_preload(library)) {
        vt_error("LD_PRELOAD cannot hold a path with a space or a colon. Use `vramtrack run`, or "
                 "preload a symbolic link to %s",
                 library);
        return VT_EXIT_USAGE;
    }
    puts(library);
    return VT_EXIT_OK;
}

static const struct vt_command *find_command(const char *name) {
    size_t i = 0;
    while (vt_commands[i] && !vt_equal(name, vt_commands[i]->name))
        i++;
    return vt_commands[i];
}

/* What may have been meant by a first word that is neither a command nor a flag. */
static const char *suggestion(const char *word) {
    if (vt_ends(word, ".json") || vt_ends(word, ".ledger"))
        return vt_format("; did you mean vramtrack report %s?", word);
    if (strchr(word, '/') || vt_starts(word, "python"))
        return vt_format("; did you mean vramtrack run -- %s?", word);
    const char *names = "help";
    for (size_t i = 0; vt_commands[i]->summary; i++)
        names = vt_format("%s|%s", names, vt_commands[i]->name);
    const char *command = vt_suggestion(word + strspn(word, "-"), "", names);
    const char *flag = vt_flag_suggestion(word, flags);
    return *flag && (*word == '-' || !*command) ? flag : command;
}

static int flag_key(const char *word) {
    if (vt_equal(word, "-h") || vt_equal(word, "help"))
        return HELP;
    for (const struct vt_flag_row *flag = flags; flag->name; flag++)
        if (vt_starts(word, "--") && vt_equal(word + 2, flag->name))
            return flag->key;
    vt_usage_error("unknown %s '%s'%s", *word == '-' ? "flag" : "command", word, suggestion(word));
}

static int dispatch(int argc, char **argv) {
    if (argc < 2) {
        print_help(stderr);
        return VT_EXIT_USAGE;
    }
    const struct vt_command *command = find_command(argv[1]);
    if (command)
        return command->run(argc - 1, argv + 1);
    int key = flag_key(argv[1]);
    if (key == HELP && argc == 3 && (command = find_command(argv[2])) && command->summary)
        return command->run(2, (char *[]){argv[2], "--help", NULL});
    if (argc > 2)
        vt_usage_error("unexpected argument '%s'", argv[2]);
    switch (key) {
    case LIB:
        return print_library();
    case MAN:
        vt_print_man_page(flags);
        break;
    case COMPLETION:
        vt_print_bash_completion(flags);
        break;
    case VERSION:
        puts("vramtrack " VT_VERSION);
        break;
    default:
        print_help(stdout);
    }
    return VT_EXIT_OK;
}

static void *allocate(size_t size) {
    return vt_checked(malloc(size));
}

int main(int argc, char **argv) {
    json_set_alloc_funcs(allocate, free);
    int status = dispatch(argc, argv);
    if (!fflush(stdout) && !ferror(stdout))
        return status;
    vt_error("cannot write to stdout: %s", strerror(errno));
    return VT_EXIT_USAGE;
}
