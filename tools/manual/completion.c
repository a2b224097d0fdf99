/* The script needs nothing from the bash-completion package. Where it gives no words, `-o default`
 * lets bash complete a file's name. */
#include <ctype.h>

#include "manual/manual.h"

static const char head[] =
    "# Bash completion for vramtrack, made by `vramtrack --bash-completion`.\n"
    "_vramtrack() {\n"
    "    local word=${COMP_WORDS[COMP_CWORD]} command= flags program=0 files=0 flag= at\n"
    "    local -A values=()\n"
    "    ((COMP_CWORD == 1)) || command=${COMP_WORDS[1]}\n"
    "    case $command in\n";

static const char tail[] =
    "    *) compopt +o default 2>/dev/null; return 0 ;;\n"
    "    esac\n"
    "    # Bash splits --flag=value into three words.\n"
    "    for ((at = 2; at < COMP_CWORD; at++)); do\n"
    "        if [[ $flag ]]; then\n"
    "            [[ ${COMP_WORDS[at]} == = ]] || flag=\n"
    "        elif [[ ${COMP_WORDS[at]} == -- ]]; then\n"
    "            flags= at=$((at + 1))\n"
    "            break\n"
    "        elif [[ ${COMP_WORDS[at]} == -* ]]; then\n"
    "            [[ ${values[${COMP_WORDS[at]}]+set} ]] && flag=${COMP_WORDS[at]}\n"
    "        elif ((program)); then\n"
    "            break\n"
    "        fi\n"
    "    done\n"
    "    if [[ $flag ]]; then\n"
    "        [[ $word != = ]] || word=\n"
    "        [[ ${values[$flag]} != / ]] || return 0\n"
    "        flags=${values[$flag]}\n"
    "    elif ((program)) && [[ $at -lt $COMP_CWORD || -z $flags || $word != -* ]]; then\n"
    "        if declare -F _command_offset >/dev/null; then\n"
    "            _command_offset \"$at\"\n"
    "        elif ((at == COMP_CWORD)) && [[ $word != */* ]]; then\n"
    "            mapfile -t COMPREPLY < <(compgen -c -- \"$word\")\n"
    "        fi\n"
    "        return 0\n"
    "    elif ((files)) && [[ -z $flags || $word != -* ]]; then\n"
    "        return 0\n"
    "    fi\n"
    "    compopt +o default 2>/dev/null\n"
    "    mapfile -t COMPREPLY < <(compgen -W \"$flags\" -- \"$word\")\n"
    "}\n"
    "complete -o default -F _vramtrack vramtrack\n";

/* The choices that a flag's value lists, "/" for a file's name, or nothing. */
static const char *words_for(const char *value) {
    if (strstr(value, "FILE") || strstr(value, "PATH") || strstr(value, "FOLDER"))
        return "/";
    char *words = vt_format("%s", strchr(value, '|') ? value : "");
    for (char *bar; (bar = strchr(words, '|'));)
        *bar = ' ';
    return words;
}

static void print_names(const struct vt_flag_row *flags) {
    for (; flags->name; flags++)
        printf(" --%s", flags->name);
}

static void print_command(const struct vt_command *command) {
    /* Operands in small letters are words to type. Those in capitals stand for files. */
    bool is_word = command->operands && islower((unsigned char)*command->operands);
    printf("    %s)\n        flags='%s%s--help", command->name, is_word ? command->operands : "",
           is_word ? " " : "");
    print_names(command->flags);
    printf("' program=%d files=%d\n", command->flags_first, command->operands && !is_word);
    for (const struct vt_flag_row *flag = command->flags; flag->name; flag++) {
        if (flag->value)
            printf("        values[--%s]='%s'\n", flag->name, words_for(flag->value));
        if (flag->key == 'o')
            puts("        values[-o]=/");
    }
    puts("        ;;");
}

void vt_print_bash_completion(const struct vt_flag_row *main_flags) {
    printf("%s    '') flags='", head);
    for (size_t i = 0; vt_commands[i]->summary; i++)
        printf("%s%s", i ? " " : "", vt_commands[i]->name);
    print_names(main_flags);
    puts("' ;;");
    for (size_t i = 0; vt_commands[i]->summary; i++)
        print_command(vt_commands[i]);
    fputs(tail, stdout);
}
