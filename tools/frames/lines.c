/* The linker leaves the DWARF of functions that it dropped at address 0, from where it may span
 * real code. libdw's look-ups take no notice, and clang writes no address table, so we keep our
 * own. */
#include "frames/lines.h"

#include <dwarf.h>

enum { DEEPEST = 200 };

struct span {
    Dwarf_Addr start, end;
    Dwarf_Die die;
    struct unit *unit;
};

struct spans {
    struct span *items;
    size_t count, room;
    Dwarf_Addr dropped_end; /* how far the dropped ones reach */
};

struct unit {
    Dwarf_Die die;  /* has the line table */
    Dwarf_Die body; /* has the functions: the same, or in a .dwo file */
    bool indexed;
    struct spans functions;
};

struct vt_lines {
    struct spans units;
};

static void add_spans(struct spans *spans, Dwarf_Die *die, struct unit *unit) {
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        if (!start)
            spans->dropped_end = VT_MAX(spans->dropped_end, end);
        if (!start || end <= start)
            continue;
        if (spans->count == spans->room) {
            struct span *more = vt_keep((spans->room = spans->room * 2 + 8) * sizeof *more);
            spans->items =
                spans->count ? memcpy(more, spans->items, spans->count * sizeof *more) : more;
        }
        spans->items[spans->count++] = (struct span){start, end, *die, unit};
    }
}

static int by_start(const void *left, const void *right) {
    const struct span *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static void sort(struct spans *spans) {
    if (spans->count)
        qsort(spans->items, spans->count, sizeof *spans->items, by_start);
}

static int around(const void *address, const void *item) {
    const struct span *span = item;
    return (*(const Dwarf_Addr *)address >= span->end) -
           (*(const Dwarf_Addr *)address < span->start);
}

static struct span *find(const struct spans *spans, Dwarf_Addr address) {
    return spans->count
               ? bsearch(&address, spans->items, spans->count, sizeof *spans->items, around)
               : NULL;
}

struct vt_lines *vt_lines(Dwarf *dwarf) {
    if (!dwarf)
        return NULL;
    struct vt_lines *lines = vt_keep(sizeof *lines);
    Dwarf_Die die;
    for (Dwarf_CU *cu = NULL; !dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &die, NULL);) {
        struct unit *unit = vt_keep(sizeof *unit);
        unit->die = unit->body = die;
        add_spans(&lines->units, &die, unit);
    }
    sort(&lines->units);
    return lines;
}

/* A function's entry may lie inside any other: a namespace, a class, or for a lambda a function. */
static void add_functions(struct unit *unit, Dwarf_Die *parent, int depth) {
    Dwarf_Die die;
    for (int end = depth > DEEPEST || dwarf_child(parent, &die); !end;
         end = dwarf_siblingof(&die, &die)) {
        if (dwarf_tag(&die) == DW_TAG_subprogram)
            add_spans(&unit->functions, &die, unit);
        add_functions(unit, &die, depth + 1);
    }
}

static void index_unit(struct unit *unit) {
    uint8_t type;
    Dwarf_Die split;
    if (!dwarf_cu_info(unit->die.cu, NULL, &type, NULL, &split, NULL, NULL, NULL) &&
        type == DW_UT_skeleton && split.addr)
        unit->body = split;
    add_functions(unit, &unit->body, 0);
    sort(&unit->functions);
    unit->indexed = true;
}

/* The inlined calls around an address, outermost first. */
static size_t find_inlined(Dwarf_Die scope, Dwarf_Addr address, Dwarf_Die calls[DEEPEST]) {
    size_t count = 0;
    for (int depth = 0; depth < DEEPEST && !dwarf_child(&scope, &scope); depth++) {
        while (dwarf_haspc(&scope, address) <= 0)
            if (dwarf_siblingof(&scope, &scope))
                return count;
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            calls[count++] = scope;
    }
    return count;
}

static void name_call(struct vt_place *place, Dwarf_Die *call) {
    Dwarf_Attribute attribute;
    const char *mangled =
        dwarf_formstring(dwarf_attr_integrate(call, DW_AT_linkage_name, &attribute));
    place->function = mangled ? vt_demangle(mangled) : dwarf_diename(call);
    place->name = vt_rust_name(mangled);
}

static const char *in_unit(Dwarf_Die *unit, const char *file) {
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    return file && *file != '/' && vt_starts(folder, "/") ? vt_format("%s/%s", folder, file) : file;
}

static struct vt_place caller_of(Dwarf_Die *unit, Dwarf_Die *call) {
    Dwarf_Attribute attribute;
    Dwarf_Word file = 0, line = 0;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) ||
        dwarf_getsrcfiles(unit, &files, NULL))
        return (struct vt_place){0};
    (void)dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line);
    return (struct vt_place){.file = in_unit(unit, dwarf_filesrc(files, file, NULL, NULL)),
                             .line = (int)line};
}

size_t vt_lines_find(struct vt_lines *lines, Dwarf_Addr address,
                     struct vt_place places[VT_INLINE_DEPTH]) {
    const struct span *span = lines ? find(&lines->units, address) : NULL;
    if (!span)
        return 0;
    struct unit *unit = span->unit;
    if (!unit->indexed)
        index_unit(unit);
    /* Where a dropped function's rows lie among the real ones, the two cannot be told apart. */
    Dwarf_Line *line =
        address >= unit->functions.dropped_end ? dwarf_getsrc_die(&unit->die, address) : NULL;
    if (line && !dwarf_lineno(line, &places[0].line))
        places[0].file = in_unit(&unit->die, dwarf_linesrc(line, NULL, NULL));

    Dwarf_Die calls[DEEPEST];
    span = find(&unit->functions, address);
    size_t count = span ? find_inlined(span->die, address, calls) : 0;
    if (count >= VT_INLINE_DEPTH) { /* the outermost are the user's */
        count = VT_INLINE_DEPTH - 1;
        places[0] = caller_of(&unit->die, &calls[count]);
    }
    for (size_t i = 0; i < count; i++) {
        name_call(&places[i], &calls[count - 1 - i]);
        places[i + 1] = caller_of(&unit->die, &calls[count - 1 - i]);
    }
    return count;
}
