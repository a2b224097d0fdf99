/* Comma-separated values, with a row for each site or for each step of the timeline. A cell is
 * empty if its value is unknown. New columns go last, so that the others keep their places. */
#include "base/text.h"
#include "export/export.h"
#include "report/timeline.h"

enum { NAME_WIDTH = 200 };

static void write_inside_quotes(FILE *out, const char *text, bool first) {
    text = vt_printable(text);
    /* A spreadsheet takes these for the start of a formula, quoted or not. */
    if (first && strspn(text + strspn(text, " "), "=+-@"))
        putc_unlocked('\'', out);
    for (; *text; text++) {
        if (*text == '"')
            putc_unlocked('"', out);
        putc_unlocked(*text, out);
    }
}

/* Each of these writes the comma before its cell. */

static void text_cell(FILE *out, const char *text) {
    fputs(text ? ",\"" : ",", out);
    write_inside_quotes(out, vt_or(text, ""), true);
    fputs(text ? "\"" : "", out);
}

static void number_cell(FILE *out, const json_t *object, const char *key) {
    fputc(',', out);
    if (json_is_integer(json_object_get(object, key)))
        fprintf(out, "%lld", (long long)vt_int(object, key));
}

static void stack_cell(FILE *out, const json_t *process, const json_t *site) {
    const json_t *stack = json_object_get(site, KEY_stack);
    fputs(",\"", out);
    for (size_t i = json_array_size(stack); i--;) {
        write_inside_quotes(out, vt_frame_text(process, json_array_get(stack, i)),
                            i + 1 == json_array_size(stack));
        fputs(i ? " > " : "", out);
    }
    fputc('"', out);
}

static void begin_row(FILE *out, const json_t *process, const json_t *item) {
    fprintf(out, "%lld", (long long)vt_int(process, KEY_pid));
    number_cell(out, process, KEY_rank);
    text_cell(out, vt_string(process, KEY_program));
    number_cell(out, item, KEY_device);
}

static void write_site(FILE *out, const json_t *process, const json_t *site) {
    static const char *const texts[] = {"kind", "owner", "api", "kernel"};
    static const char *const numbers[] = {"at_peak", "peak", "current", "leaked", "total", "calls"};
    struct vt_kept mark = vt_keep_mark();
    begin_row(out, process, site);
    for (size_t i = 0; i < VT_COUNT(texts); i++)
        text_cell(out, vt_string(site, texts[i]));
    for (size_t i = 0; i < VT_COUNT(numbers); i++)
        number_cell(out, site, numbers[i]);
    fputs(vt_flag(site, KEY_estimate) ? ",1" : ",0", out);
    const json_t *frame = vt_headline_frame(process, site);
    text_cell(out, frame ? vt_frame_name(frame) : NULL);
    text_cell(out, vt_string(frame, KEY_file));
    number_cell(out, frame, KEY_line);
    text_cell(out, vt_string(site, KEY_entry));
    stack_cell(out, process, site);
    text_cell(out, vt_length(site, KEY_stack) ? vt_calls_text(process, site, NAME_WIDTH) : NULL);
    text_cell(out, vt_site_allocator(site));
    for (enum vt_by by = VT_BY_LABEL; by <= VT_BY_OPERATOR; by++)
        text_cell(out, vt_trait_of(site, by));
    number_cell(out, json_object_get(site, KEY_growth), KEY_bytes);
    fputc('\n', out);
    vt_keep_release(mark);
}

static void write_sites(FILE *out, const json_t *process, struct vt_export_options options) {
    VT_EACH(site, process, KEY_sites)
        if (vt_is_chosen(site, options))
            write_site(out, process, site);
    VT_EACH(device, process, KEY_devices) {
        json_t *remainder = json_pack(
            "{sO ss sO* sO*}", KEY_device, json_object_get(device, KEY_ordinal), KEY_kind,
            "unexplained", KEY_at_peak,
            json_object_get(json_object_get(device, KEY_peak), KEY_unexplained), KEY_current,
            json_object_get(json_object_get(device, KEY_current), KEY_unexplained));
        if (vt_is_chosen(remainder, options))
            write_site(out, process, remainder);
        json_decref(remainder);
    }
}

/* The phases that are open at `time`. For each row of phases, `next` is the first mark that has not
 * begun; the times must come in order. */
static const char *phases_at(const json_t *process, int64_t time, size_t *next) {
    const char *text = NULL;
    VT_EACH(row, vt_timeline(process), KEY_phases) {
        size_t *at = &next[row_index];
        while (*at < vt_length(row, KEY_start_us) && vt_cell(row, KEY_start_us, *at) <= time)
            ++*at;
        struct vt_mark_entry mark = vt_mark_at(process, KEY_phases, row, *at - 1);
        if (*at && time <= mark.end)
            text = text ? vt_format("%s > %s", text, vt_mark_text(mark)) : vt_mark_text(mark);
    }
    return text;
}

static bool is_column(unsigned kind) {
    return vt_kind_in_sum(kind) || kind == VT_UNEXPLAINED;
}

static void write_track(FILE *out, const json_t *process, const json_t *track) {
    struct vt_kept mark = vt_keep_mark();
    size_t *next = vt_keep(vt_length(vt_timeline(process), KEY_phases) * sizeof *next);
    const json_t *kinds = json_object_get(track, KEY_kinds), *peak = NULL;
    VT_EACH(device, process, KEY_devices)
        if (kinds && vt_is_on(track, device))
            peak = json_object_get(device, KEY_peak);
    for (size_t i = 0; i < vt_length(track, KEY_time_us); i++) {
        int64_t time = vt_cell(track, KEY_time_us, i);
        begin_row(out, process, track);
        text_cell(out, vt_string(track, KEY_figure));
        fprintf(out, ",%.6f,%lld,%lld", (double)time / 1e6, (long long)vt_cell(track, KEY_high, i),
                (long long)vt_track_low(track, i));
        for (unsigned kind = 0; kind < VT_FIGURES; kind++) {
            const char *name = vt_kind_name(kind);
            if (is_column(kind))
                fputc(',', out);
            if (is_column(kind) && (vt_known(peak, name) || vt_known(kinds, name)))
                fprintf(out, "%lld", (long long)vt_cell(kinds, name, i));
        }
        text_cell(out, phases_at(process, time, next));
        fputc('\n', out);
    }
    vt_keep_release(mark);
}

void vt_write_csv(FILE *out, const json_t *report, struct vt_export_options options) {
    fputs("pid,rank,program,device,", out);
    if (!options.timeline) {
        fputs("kind,owner,api,kernel,at_peak,peak,current,leaked,cumulative,calls,estimate,"
              "function,file,line,entry,stack,row,allocator,label,category,layer,operator,growth\n",
              out);
        VT_EACH(process, report, KEY_processes)
            write_sites(out, process, options);
        return;
    }
    fputs("figure,seconds,high,low", out);
    for (unsigned kind = 0; kind < VT_FIGURES; kind++)
        if (is_column(kind))
            fprintf(out, ",%s", vt_kind_name(kind));
    fputs(",phase\n", out);
    VT_EACH(process, report, KEY_processes)
        VT_EACH(track, vt_timeline(process), KEY_tracks)
            if (vt_is_chosen(track, options))
                write_track(out, process, track);
}
