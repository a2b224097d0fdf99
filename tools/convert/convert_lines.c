/* The largest lines of code of a track. */
#include "base/text.h"
#include "convert/steps.h"
#include "report/place.h"

enum { LINES_KEPT = 6, WHERE_WIDTH = 100 };

/* One of the lines that the library followed, for a while or all the time. */
struct followed {
    vt_ref ref;
    const json_t *site;      /* the largest */
    int64_t index;           /* of that */
    double mixed;            /* the peak of the largest site that reads otherwise */
    struct followed *leader; /* the first of those that read the same */
    double mean, most, at_peak;
    bool taken;
};

struct lines {
    struct followed *all; /* in the order of their refs */
    size_t count;
};

static int by_ref(const void *left, const void *right) {
    const struct followed *a = left, *b = right;
    return (a->ref > b->ref) - (a->ref < b->ref);
}

static struct followed *find(struct lines lines, vt_ref ref) {
    return bsearch(&(struct followed){.ref = ref}, lines.all, lines.count, sizeof *lines.all,
                   by_ref);
}

static struct lines collect(const struct vt_steps *steps) {
    struct followed *all = vt_checked(calloc(steps->count * VT_FOLLOWED + 1, sizeof *all));
    size_t count = 0, distinct = 0;
    for (size_t i = 0; i < steps->count; i++)
        for (int lane = 0; lane < VT_FOLLOWED; lane++)
            if (!i || steps->at[i].point.lines[lane] != steps->at[i - 1].point.lines[lane])
                all[count++].ref = steps->at[i].point.lines[lane];
    qsort(all, count, sizeof *all, by_ref);
    for (size_t i = 0; i < count; i++)
        if (all[i].ref && (!distinct || all[i].ref != all[distinct - 1].ref))
            all[distinct++] = all[i];
    return (struct lines){all, distinct};
}

static bool read_the_same(const json_t *process, const json_t *a, const json_t *b) {
    struct vt_kept mark = vt_keep_mark();
    bool same =
        vt_equal(vt_frame_line(vt_headline_frame(process, a)),
                 vt_frame_line(vt_headline_frame(process, b))) &&
        vt_equal(vt_calls_text(process, a, WHERE_WIDTH), vt_calls_text(process, b, WHERE_WIDTH));
    vt_keep_release(mark);
    return same;
}

static void name(const struct vt_timeline_source *source, struct lines lines) {
    const json_t *sites = json_object_get(source->process, KEY_sites);
    for (int pass = 0; pass < 2; pass++) {
        VT_EACH_RECORD(source->ledger, site, VT_RECORD_SITE, record) {
            struct followed *line = find(lines, record->line);
            int64_t index = vt_index_of(
                source, (vt_ref)((const char *)record - source->ledger->bytes), VT_RECORD_SITE);
            const json_t *site = json_array_get(sites, (size_t)index);
            if (!line || !site)
                continue;
            if (!pass && (!line->site || vt_int(site, KEY_peak) > vt_int(line->site, KEY_peak))) {
                line->site = site;
                line->index = index;
            }
            if (pass && vt_real(site, KEY_peak) > line->mixed &&
                !read_the_same(source->process, site, line->site))
                line->mixed = vt_real(site, KEY_peak);
        }
    }
    json_t *leaders = json_object();
    for (struct followed *line = lines.all; line < lines.all + lines.count; line++) {
        if (!line->site)
            continue;
        const char *key = vt_utf8(vt_place_text(source->process, line->site));
        if (!vt_known(leaders, key))
            vt_set(leaders, key, json_integer(line - lines.all));
        line->leader = &lines.all[vt_int(leaders, key)];
        line->leader->mixed = VT_MAX(line->leader->mixed, line->mixed);
    }
    json_decref(leaders);
}

static struct followed *leader_at(struct lines lines, const struct vt_point *point, int lane) {
    struct followed *line = find(lines, point->lines[lane]);
    return line ? line->leader : NULL;
}

static void weigh(struct lines lines, const struct vt_steps *steps) {
    size_t highest = 0;
    for (size_t i = 1; i < steps->count; i++)
        if (vt_point_bytes(&steps->at[i].point) > vt_point_bytes(&steps->at[highest].point))
            highest = i;
    for (size_t i = 0; i < steps->count; i++) {
        for (int lane = 0; lane < VT_FOLLOWED; lane++) {
            struct followed *line = leader_at(lines, &steps->at[i].point, lane);
            double bytes = (double)steps->at[i].point.line_bytes[lane];
            if (!line)
                continue;
            line->mean += bytes / (double)steps->count;
            line->most = VT_MAX(line->most, bytes);
            line->at_peak += i == highest ? bytes : 0;
        }
    }
}

/* A line counts by its area, by its height, and by its part in the highest point. */
static double weight(const struct followed *line) {
    return line && !line->taken ? line->mean + line->most + line->at_peak : 0;
}

/* The rows inside one call of a model are one band, which is named after that call. */
static const char *name_of_several(const json_t *process, const json_t *site, const char *largest) {
    struct vt_naming naming = vt_naming_of(process, site);
    if (!naming.has_operators || naming.backward || !vt_known(site, KEY_entry) ||
        naming.frame != vt_stored_headline(process, site))
        return vt_format("%s and others", largest);
    naming = (struct vt_naming){.caller = naming.caller, .callee = vt_string(site, KEY_entry)};
    return vt_naming_text(naming, NULL, WHERE_WIDTH);
}

static json_t *line_json(const json_t *process, struct lines lines, const struct followed *line,
                         const struct vt_steps *steps) {
    json_t *column = json_array();
    for (size_t i = 0; i < steps->count; i++) {
        int64_t bytes = 0;
        for (int lane = 0; lane < VT_FOLLOWED; lane++)
            if (leader_at(lines, &steps->at[i].point, lane) == line)
                bytes += steps->at[i].point.line_bytes[lane];
        json_array_append_new(column, json_integer(bytes));
    }
    const char *where = vt_calls_text(process, line->site, WHERE_WIDTH);
    const char *place = vt_frame_line(vt_headline_frame(process, line->site));
    if (line->mixed >= line->most / 100)
        where = name_of_several(process, line->site, where);
    return json_pack("{so so sI so}", KEY_where, vt_json_text(where), KEY_line,
                     vt_json_text(*place ? place : NULL), KEY_site, (json_int_t)line->index,
                     KEY_bytes, vt_trimmed(column));
}

json_t *vt_convert_lines(const struct vt_timeline_source *source, const struct vt_steps *steps) {
    struct lines lines = collect(steps);
    name(source, lines);
    weigh(lines, steps);
    json_t *list = json_array();
    for (double most = 0; json_array_size(list) < LINES_KEPT;) {
        struct followed *best = NULL;
        for (struct followed *line = lines.all; line < lines.all + lines.count; line++)
            if (weight(line) > weight(best))
                best = line;
        most = VT_MAX(most, weight(best));
        if (!best || weight(best) < most / 500) /* no graph could show it */
            break;
        best->taken = true;
        json_array_append_new(list, line_json(source->process, lines, best, steps));
    }
    free(lines.all);
    return list;
}
