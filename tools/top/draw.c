/* One screen of `top`, as text. */
#include "base/text.h"
#include "export/export.h"
#include "report/allocators.h"
#include "top/top.h"
#include "view/leaks.h"
#include "vramtrack/timeline.h"

enum { GROWING_ROWS = 4, LISTED_SUBJECTS = 5, WHERE_WIDTH = 90 };

struct drawing {
    FILE *out;
    struct vt_top *top;
    const struct vt_watch *watch;
    const json_t *device;
    const char *figure;
    bool interactive;
    int lines; /* that are left */
};

struct list {
    const struct vt_live_row **rows;
    int count, shown;
};

static void line(struct drawing *drawing, enum vt_style style, const char *text) {
    vt_styled_paragraph(drawing->out, style,
                        vt_shorten(vt_printable(text), VT_MIN(vt_screen_width(), 120)));
    drawing->lines--;
}

static const json_t *device_of(struct vt_subject subject) {
    VT_EACH(device, subject.watch->now, KEY_devices)
        if (vt_int(device, KEY_ordinal) == subject.device)
            return device;
    return NULL;
}

static const json_t *figures_of(struct vt_subject subject) {
    return subject.device == VT_HOST ? json_object_get(subject.watch->now, KEY_host)
                                     : device_of(subject);
}

static const char *main_figure(struct vt_subject subject) {
    if (subject.device != VT_HOST)
        return "footprint";
    return vt_figure(figures_of(subject), KEY_max, KEY_tensors) > 0 ? "tensors" : "pinned";
}

static const char *state_of(const struct vt_watch *watch) {
    const struct vt_ledger_header *header = watch->ledger.header;
    if (header->complete)
        return vt_format("ended with status %d", header->exit_status);
    if (!watch->pid)
        return "ended, with no normal exit";
    return header->stopped ? "running, but tracking has stopped" : "running";
}

static void draw_subjects(struct drawing *drawing) {
    int count = vt_top_count(drawing->top), shown = VT_MIN(count, LISTED_SUBJECTS);
    if (count < 2 || drawing->lines < 20)
        return;
    /* The list stands still while it fits, and else turns around the one that is shown. */
    int first = -shown / 2;
    struct vt_top from_start = {.watches = drawing->top->watches};
    struct vt_table table = {.alignment = "lllrrl"};
    VT_ROW(&table, " ", vt_format("%d to choose from", count), "on", "now", "peak");
    vt_table_style(&table, -1, VT_DIM);
    for (int i = 0; i < shown; i++) {
        struct vt_subject subject = count == shown ? vt_top_subject(&from_start, i)
                                                   : vt_top_subject(drawing->top, first + i);
        bool current =
            subject.watch == drawing->watch && subject.device == drawing->top->shown.device;
        VT_ROW(&table, current ? "*" : " ", vt_process_name(subject.watch->now),
               vt_device_text(device_of(subject)),
               vt_size(vt_figure(figures_of(subject), KEY_current, main_figure(subject))),
               vt_size(vt_figure(figures_of(subject), KEY_max, main_figure(subject))),
               state_of(subject.watch));
        vt_table_style(&table, -1, current ? VT_BOLD : VT_PLAIN);
    }
    vt_table_print(drawing->out, &table);
    fputc('\n', drawing->out);
    drawing->lines -= shown + 2;
}

static void draw_kinds(struct drawing *drawing, const json_t *current) {
    const char *text = NULL;
    for (unsigned kind = 0; kind < VT_FOOTPRINT; kind++) {
        const char *name = vt_kind_name(kind);
        bool in_sum = vt_kind_in_sum(kind) || kind == VT_UNEXPLAINED;
        bool unknown = in_sum && json_is_null(json_object_get(current, name));
        if ((!vt_int(current, name) && !unknown) ||
            (!drawing->device && vt_equal(name, drawing->figure)))
            continue;
        const char *part = vt_format(in_sum ? "%s %s" : "(%s %s)", name,
                                     unknown ? "unknown" : vt_size(vt_real(current, name)));
        if (text && vt_width(text) + 2 + vt_width(part) > VT_MIN(vt_screen_width(), 120)) {
            line(drawing, VT_PLAIN, text);
            text = NULL;
        }
        text = text ? vt_format("%s, %s", text, part) : part;
    }
    if (text)
        line(drawing, VT_PLAIN, text);
}

/* The rows of a pool are its blocks, and the footprint's list has the pool as one row. */
static void draw_pools(struct drawing *drawing) {
    VT_EACH(allocator, drawing->device, KEY_allocators) {
        const struct vt_allocator_row *words = vt_allocator_row(vt_string(allocator, KEY_name));
        const char *text = vt_format("%s:", words->title);
        if (vt_known(allocator, KEY_reserved_now))
            text =
                vt_format("%s %s reserved,", text, vt_size(vt_real(allocator, KEY_reserved_now)));
        if (vt_known(allocator, KEY_current))
            line(drawing, VT_PLAIN,
                 vt_format("%s %s of %s, at most %s%s", text,
                           vt_size(vt_real(allocator, KEY_current)), words->blocks,
                           vt_size(vt_real(allocator, KEY_peak)),
                           drawing->top->tensors  ? ""
                           : drawing->interactive ? " (t lists them)"
                                                  : " (--tensors lists them)"));
    }
}

/* From the outermost; NULL for none. */
static const char *open_phases(const struct vt_ledger *ledger) {
    const char *text = NULL;
    VT_EACH_RECORD(ledger, marks, VT_RECORD_MARKS, row) {
        const struct vt_mark *last = &row->marks[VT_MAX(row->count, 1) - 1];
        const struct vt_phase_record *phase = vt_ledger_at(ledger, last->subject, VT_RECORD_PHASE);
        if (!phase || last->end)
            continue;
        const char *name = vt_or(vt_ledger_text(ledger, phase->name), "?");
        text = text ? vt_format("%s > %s", text, name) : name;
    }
    return text;
}

/* This is judged over the whole run, and the list of growing rows only over the last minute. */
static void draw_growth(struct drawing *drawing) {
    struct vt_member member = {drawing->watch->names.process, drawing->device, NULL, NULL};
    struct vt_growth_lines growth =
        vt_growth_in_brief(&(struct vt_group){.members = &member, .count = 1});
    if (growth.most)
        line(drawing, VT_YELLOW, growth.most);
    if (growth.full && drawing->watch->pid)
        line(drawing, VT_YELLOW, growth.full);
}

static void draw_head(struct drawing *drawing) {
    struct vt_subject subject = drawing->top->shown;
    const json_t *figures = figures_of(subject);
    const char *name = vt_string(drawing->device, KEY_name), *figure = main_figure(subject);
    line(drawing, VT_PLAIN,
         vt_format("%s: %s; %s%s%s", vt_process_name(drawing->watch->now), state_of(drawing->watch),
                   vt_device_text(drawing->device), name ? ", " : "", vt_or(name, "")));
    const char *how = vt_is(figures, KEY_meter, "process") ? "as nvidia-smi counts this process"
                                                           : "of known kinds";
    line(drawing, VT_BOLD,
         vt_format("%s %s, peak %s%s, %s", drawing->watch->pid ? "now" : "last",
                   vt_size(vt_figure(figures, KEY_current, figure)),
                   vt_flag(figures, KEY_peak_is_bound) ? "at least " : "",
                   vt_size(vt_figure(figures, KEY_max, figure)),
                   drawing->device               ? how
                   : vt_equal(figure, "tensors") ? "of tensors"
                                                 : "pinned"));
    draw_kinds(drawing, json_object_get(figures, KEY_current));
    draw_pools(drawing);
    draw_growth(drawing);

    const struct vt_ledger *ledger = &drawing->watch->ledger;
    const char *phases = open_phases(ledger);
    if (phases)
        line(drawing, VT_PLAIN, vt_format("in phase: %s", phases));
    uint64_t failures = ledger->header->last_oom_stamp;
    if (failures)
        line(drawing, VT_ALARM,
             vt_format("out of memory %llu time%s", (unsigned long long)failures,
                       vt_plural((int64_t)failures)));
}

static int by_bytes(const void *left, const void *right, void *growing) {
    const struct vt_live_row *a = *(const void *const *)left, *b = *(const void *const *)right;
    int64_t one = growing ? a->growth : a->bytes, other = growing ? b->growth : b->bytes;
    return one != other ? (one < other) - (one > other) : (a > b) - (a < b);
}

static struct list list_of(const struct drawing *drawing, bool growing) {
    struct list list = {.rows = vt_keep(HASH_COUNT(drawing->watch->rows) * sizeof(void *))};
    bool tensors = vt_equal(drawing->figure, "tensors");
    for (const struct vt_live_row *row = drawing->watch->rows; row; row = row->hh.next)
        if (row->device == drawing->top->shown.device && (row->kind == VT_TENSORS) == tensors &&
            (growing ? row->growth > 0 : row->bytes || row->unknown))
            list.rows[list.count++] = row;
    qsort_r(list.rows, (size_t)list.count, sizeof(void *), by_bytes, growing ? &list : NULL);
    return list;
}

/* The choice runs through both lists. Once it has been moved, it stays on its row. */
static void choose(struct vt_top *top, struct list largest, struct list growing) {
    int count = growing.shown + largest.count, at = 0;
    for (int i = 0; top->has_moved && i < count; i++) {
        bool grows = i < growing.shown;
        if ((grows ? growing.rows[i] : largest.rows[i - growing.shown]) != top->chosen)
            continue;
        at = i;
        if (grows == top->chosen_among_growing)
            break;
    }
    at = VT_MAX(VT_MIN(at + top->move, count - 1), 0);
    top->has_moved |= top->move != 0;
    top->move = 0;
    top->chosen_among_growing = at < growing.shown;
    top->chosen = !count               ? NULL
                  : at < growing.shown ? growing.rows[at]
                                       : largest.rows[at - growing.shown];
}

static const char *size_of(const struct vt_live_row *row) {
    if (row->unknown && !row->bytes)
        return "unknown";
    return vt_format("%s%s",
                     row->unknown    ? ">"
                     : row->estimate ? "~"
                                     : "",
                     vt_size((double)row->bytes));
}

static void add_list(const struct drawing *drawing, struct vt_table *table, struct list list,
                     bool growing) {
    const struct vt_top *top = drawing->top;
    bool has_choice = drawing->interactive && growing == top->chosen_among_growing;
    int first = 0;
    for (int i = 0; has_choice && i < list.count; i++)
        if (list.rows[i] == top->chosen)
            first = VT_MAX(i - list.shown + 1, 0);
    bool wide = vt_screen_width() >= 80;
    VT_ROW(table, " ", growing ? "growing" : "largest",
           vt_format("in %.0f s", VT_MAX(drawing->watch->read_at - drawing->watch->since, 1)),
           wide ? "what" : "", top->by == VT_BY_SITE ? "where" : vt_by_name(top->by));
    vt_table_style(table, -1, VT_DIM);
    for (int i = first; i < first + list.shown; i++) {
        const struct vt_live_row *row = list.rows[i];
        struct vt_row named = vt_watch_row(drawing->watch, row);
        VT_ROW(table, has_choice && row == top->chosen ? ">" : " ", size_of(row),
               row->growth ? vt_signed_size((double)row->growth) : "",
               wide ? vt_kind_name(row->kind) : "", vt_row_name(&named, top->by, WHERE_WIDTH),
               top->by == VT_BY_SITE ? vt_basename(vt_row_line(&named)) : NULL);
        vt_table_style(table, 3, vt_kind_style(vt_kind_name(row->kind)));
    }
}

static void draw_rows(struct drawing *drawing) {
    struct list largest = list_of(drawing, false), growing = list_of(drawing, true);
    growing.shown =
        VT_MAX(VT_MIN(VT_MIN(growing.count, GROWING_ROWS), (drawing->lines - 4) / 2), 0);
    int room = drawing->lines - 2 - (growing.shown ? growing.shown + 2 : 0);
    largest.shown = VT_MIN(largest.count, VT_MAX(room, 1));
    choose(drawing->top, largest, growing);
    struct vt_table table = {.alignment = "lrrlll"};
    for (int pass = !growing.shown; pass < 2; pass++) {
        vt_table_line(&table, "");
        add_list(drawing, &table, pass ? largest : growing, !pass);
    }
    vt_table_print(drawing->out, &table);
}

static void draw_stack(struct drawing *drawing) {
    const struct vt_live_row *row = drawing->top->chosen;
    const json_t *process = drawing->watch->names.process;
    line(drawing, VT_BOLD,
         vt_format("%s %s, %llu call%s: %s", size_of(row), vt_kind_name(row->kind),
                   (unsigned long long)row->calls, vt_plural((int64_t)row->calls),
                   vt_place_text(process, row->site)));
    line(drawing, VT_DIM,
         vt_length(row->site, KEY_stack) ? "its largest stack, innermost frame first:"
                                         : "it has no stack");
    struct vt_table table = {.alignment = ""};
    vt_add_stack(&table, process, row->site);
    vt_table_print(drawing->out, &table);
}

void vt_top_draw(FILE *out, struct vt_top *top, int height, bool interactive) {
    struct vt_subject subject = top->shown;
    bool tensors = top->tensors && vt_figure(figures_of(subject), KEY_max, KEY_tensors) > 0;
    struct drawing drawing = {out,
                              top,
                              subject.watch,
                              device_of(subject),
                              tensors ? "tensors" : main_figure(subject),
                              interactive,
                              height};
    if (top->stack && top->chosen) {
        draw_stack(&drawing);
        return;
    }
    if (interactive)
        draw_subjects(&drawing);
    draw_head(&drawing);
    int graph = VT_MIN(drawing.lines / 4, 8);
    if (graph >= 3) {
        fputc('\n', out);
        vt_top_graph(out, subject.watch, drawing.device, drawing.figure, graph);
        drawing.lines -= graph + 2;
    }
    draw_rows(&drawing);
}
