#include <stdarg.h>

#include "command/commands.h"
#include "vramtrack/options.h"

enum { HELP = 1000, VERSION, HELP_COLUMN = 28, HELP_WIDTH = 100 };

static const struct vt_command *current;
static const struct vt_flag_row *last;

void vt_usage_error(const char *format, ...) {
    char problem[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    vt_error("%s", problem);
    fprintf(stderr, "Try: vramtrack %s%s--help\n", current ? current->name : "",
            current ? " " : "");
    exit(VT_EXIT_USAGE);
}

static void print_wrapped(const char *text, int indent, int used) {
    char *rest = vt_format("%s", text);
    for (char *word; (word = strsep(&rest, " "));) {
        if (used > indent && used + 1 + (int)strlen(word) > HELP_WIDTH)
            used = printf("\n") - 1;
        used += printf("%*s%s", used > indent ? 1 : indent - used, "", word);
    }
    putchar('\n');
}

static void print_help(const struct vt_command *command) {
    printf("Usage: vramtrack %s [FLAGS]%s%s\n\n", command->name, command->operands ? " " : "",
           vt_or(command->operands, ""));
    print_wrapped(command->description, 0, 0);
    putchar('\n');
    for (const struct vt_flag_row *flag = command->flags; flag->name; flag++) {
        int used = printf("  %s--%s%s%s", flag->key == 'o' ? "-o, " : "", flag->name,
                          flag->value ? " " : "", vt_or(flag->value, ""));
        print_wrapped(flag->help, HELP_COLUMN, used + 2 > HELP_COLUMN ? printf("\n") - 1 : used);
    }
}

static _Noreturn void refuse_flag(const struct vt_command *command, const char *typed) {
    for (const struct vt_flag_row *flag = command->flags; flag->name; flag++)
        if (vt_starts(typed, vt_format("--%s=", flag->name)))
            vt_usage_error("--%s takes no value", flag->name);
    vt_usage_error("unknown flag %s%s", typed, vt_flag_suggestion(typed, command->flags));
}

int vt_next_flag(const struct vt_command *command, int argc, char **argv) {
    size_t count = 0;
    bool output = false;
    while (command->flags[count].name)
        output |= command->flags[count++].key == 'o';
    struct option *options = vt_keep((count + 3) * sizeof *options);
    for (size_t i = 0; i < count; i++)
        options[i] = (struct option){command->flags[i].name, command->flags[i].value != NULL, NULL,
                                     command->flags[i].key};
    options[count] = (struct option){"help", no_argument, NULL, HELP};
    options[count + 1] = (struct option){"version", no_argument, NULL, VERSION};

    current = command;
    int index = -1, start = optind;
    int key = getopt_long(argc, argv,
                          vt_format("%s:h%s", command->flags_first ? "+" : "", output ? "o:" : ""),
                          options, &index);
    const char *given = argv[optind - 1];
    if (key == HELP || (key == 'h' && index < 0)) {
        print_help(command);
        exit(VT_EXIT_OK);
    }
    if (key == VERSION) {
        puts("vramtrack " VT_VERSION);
        exit(VT_EXIT_OK);
    }
    if (key == ':')
        vt_usage_error("%s needs a value", given);
    /* In a word of several short flags, such as -format, getopt has not moved past the word. */
    if (key == '?')
        refuse_flag(command, optind == start || *given != '-' ? argv[optind] : given);
    if (key == -1)
        return key;
    for (last = command->flags; last->key != key;)
        last++;
    /* An abbreviation is refused: it would stop working when a later release added a second flag
     * with the same start. */
    const char *typed = index < 0 ? NULL : argv[optind - 1 - (optarg == given)];
    if (typed && strcspn(typed + 2, "=") != strlen(last->name))
        vt_usage_error("unknown flag %s; did you mean --%s?", typed, last->name);
    if (last->value && !*optarg)
        vt_usage_error("--%s needs a value", last->name);
    return key;
}

int vt_number_flag(int least) {
    int64_t number = vt_parse_count(optarg);
    if (number < least)
        vt_usage_error("--%s takes a whole number from %d up, not '%s'", last->name, least, optarg);
    return (int)number;
}

int64_t vt_size_flag(void) {
    int64_t bytes = vt_parse_size(optarg);
    if (bytes < 0)
        vt_usage_error("--%s takes a size such as 120MiB or 1.5GiB, not '%s'", last->name, optarg);
    return bytes;
}

int vt_choice_flag(void) {
    char *rest = vt_format("%s", last->value);
    for (int index = 0; rest; index++)
        if (vt_equal(strsep(&rest, "|"), optarg))
            return index;
    vt_usage_error("--%s takes %s, not '%s'%s", last->name, last->value, optarg,
                   vt_suggestion(optarg, "", last->value));
}

void vt_no_operands(int argc, char **argv) {
    if (optind < argc)
        vt_usage_error("unexpected argument '%s'", argv[optind]);
}
