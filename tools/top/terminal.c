/* `top` on a terminal. A screen is drawn as styled text, and then handed to curses. */
#include <curses.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "report/model.h"
#include "top/top.h"
#include "view/screen.h"

enum { ESCAPE = 27, TO_HEADLINE = INT32_MIN };

/* For the codes that view/screen.c writes. */
static attr_t attribute_of(long code) {
    if (code > 30)
        return (attr_t)COLOR_PAIR(code - 30);
    return code == 1 ? A_BOLD : code == 2 ? A_DIM : A_NORMAL;
}

static void put_line(int y, char *line) {
    bool chosen = vt_starts(line, "  >");
    move(y, 0);
    attrset(chosen ? A_REVERSE : A_NORMAL);
    for (int room = COLS; line && room >= 3;) {
        const char *text = vt_shorten(strsep(&line, "\033"), room);
        addstr(text);
        room -= vt_width(text);
        if (!line)
            break;
        attr_t attribute = attribute_of(strtol(line + 1, &line, 10));
        attrset(chosen ? A_REVERSE : attribute);
        line++;
    }
}

static const char *keys_of(const struct vt_top *top) {
    if (!top->watches)
        return "q quit";
    if (top->stack)
        return "q quit  Enter back  Up/Down scroll";
    return vt_format("q quit  Up/Down choose  Enter stack%s%s",
                     !top->shown.watch->ledger.header->cuda_tensors || top->shown.device == VT_HOST
                         ? ""
                     : top->tensors ? "  t footprint"
                                    : "  t tensors",
                     vt_top_count(top) > 1 ? "  Tab next process or GPU" : "");
}

/* `*skipped` is how far a stack has been scrolled. It opens with the user's own line in sight. */
static void draw(struct vt_top *top, int *skipped) {
    if (top->watches)
        vt_watch_gather(top->shown.watch, top->by);
    struct vt_kept mark = vt_keep_mark();
    char *text;
    size_t size;
    FILE *out = vt_checked(open_memstream(&text, &size));
    vt_screen_for(STDOUT_FILENO);
    if (top->watches)
        vt_top_draw(out, top, LINES - 1, true);
    else
        vt_paragraph(
            out,
            "Waiting for a tracked process to use CUDA. Start one with: vramtrack run -- COMMAND");
    (void)vt_checked(fclose(out) ? NULL : text);

    const char *headline = strstr(text, "\n           > ");
    int count = 0;
    for (const char *at = text; (at = strchr(at, '\n')); at++, count++)
        if (at == headline && *skipped == TO_HEADLINE)
            *skipped = count - LINES / 2;
    *skipped = top->stack ? VT_MAX(VT_MIN(*skipped, count - LINES + 1), 0) : TO_HEADLINE;
    erase();
    char *rest = text;
    for (int i = 0, y = 0; rest && y < LINES - 1; i++) {
        char *line = strsep(&rest, "\n");
        if (i < 2 || i - 2 >= *skipped)
            put_line(y++, line);
    }
    attrset(A_DIM);
    mvaddnstr(LINES - 1, 0, keys_of(top), COLS - 1);
    refresh();
    free(text);
    vt_keep_release(mark);
}

static void press(struct vt_top *top, int key, int *skipped) {
    int rows = (key == KEY_DOWN || key == 'j') - (key == KEY_UP || key == 'k') +
               ((key == KEY_NPAGE) - (key == KEY_PPAGE)) * LINES / 2;
    int subjects = (key == '\t' || key == KEY_RIGHT) - (key == KEY_BTAB || key == KEY_LEFT);
    *(top->stack ? skipped : &top->move) += rows;
    if (key == '\n' || key == '\r' || key == KEY_ENTER || key == ESCAPE)
        top->stack = key != ESCAPE && !top->stack && top->chosen;
    if (top->stack || (!subjects && key != 't'))
        return;
    top->shown = vt_top_subject(top, subjects);
    top->tensors ^= key == 't';
    top->chosen = NULL;
    top->has_moved = false;
}

static bool run(struct vt_top *top) {
    int skipped = 0;
    for (double due = vt_seconds() + top->interval_ms / 1e3;;) {
        draw(top, &skipped);
        timeout((int)VT_MAX((due - vt_seconds()) * 1e3 + 1, 0));
        int key = getch();
        if (key == 'q' || key == 'Q' || !isatty(STDIN_FILENO)) /* or the terminal has hung up */
            return true;
        press(top, key, &skipped);
        if (vt_seconds() < due)
            continue;
        if (!vt_top_read(top))
            return false;
        due = vt_seconds() + top->interval_ms / 1e3;
    }
}

/* What goes to stderr meanwhile would be lost with the screen, so it is held back. */
static bool run_holding_errors(struct vt_top *top) {
    int held = memfd_create("errors", MFD_CLOEXEC), real = dup(STDERR_FILENO);
    bool holds = held >= 0 && real >= 0 && dup2(held, STDERR_FILENO) >= 0;
    bool fine = run(top);
    endwin();
    char text[4096];
    off_t end = holds && dup2(real, STDERR_FILENO) >= 0 ? lseek(held, 0, SEEK_END) : 0;
    ssize_t size = end ? pread(held, text, sizeof text, VT_MAX(end - (off_t)sizeof text, 0)) : 0;
    fwrite(text, 1, (size_t)VT_MAX(size, 0), stderr);
    if (held >= 0)
        close(held);
    if (real >= 0)
        close(real);
    return fine;
}

bool vt_top_terminal(struct vt_top *top) {
    /* With these set, curses would keep their size through a resize. */
    unsetenv("LINES");
    unsetenv("COLUMNS");
    SCREEN *screen = newterm(NULL, stdout, stdin);
    if (!screen)
        return vt_error("the terminal '%s' is unknown here: set TERM, or use --once",
                        vt_or(getenv("TERM"), ""));
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, TRUE);
    set_escdelay(50);
    if (vt_wants_colour() && has_colors() && start_color() == OK) {
        short paper = use_default_colors() == OK ? -1 : COLOR_BLACK;
        for (int colour = VT_ALARM; colour <= VT_CYAN; colour++)
            init_pair((short)colour, (short)colour, paper);
    }
    bool fine = run_holding_errors(top);
    delscreen(screen);
    return fine;
}
