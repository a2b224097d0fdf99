/* Folded stacks have a line for each site, in the form "outer;inner;[kind api] bytes". */
#include <utlist.h>

#include "base/text.h"
#include "export/export.h"
#include "report/allocators.h"

struct folding {
    FILE *out;
    const char *field;
    const char *instant; /* This names the device's figures that go with it, or is NULL. */
    bool tensors, several;
};

static void write_frame(FILE *out, const char *text, char end) {
    for (text = vt_printable(text); *text; text++)
        if (*text == ';')
            fputs_unlocked("\\x3b", out);
        else
            putc_unlocked(*text, out);
    putc_unlocked(end, out);
}

/* The last frame is in brackets, because readers take a number at its end for a second count. */
static void write_line(const struct folding *folding, struct vt_member member, const json_t *site,
                       const char *what, int64_t bytes) {
    if (!bytes)
        return;
    if (folding->several) {
        write_frame(folding->out, vt_process_name(member.process), ';');
        write_frame(folding->out, vt_device_text(member.device), ';');
    }
    struct vt_flame flame = vt_flame_of(site);
    for (size_t i = json_array_size(flame.stack); i--;)
        write_frame(folding->out, vt_frame_text(member.process, json_array_get(flame.stack, i)),
                    ';');
    for (const char **name = flame.names; *name; name++)
        write_frame(folding->out, *name, ';');
    const char *detail = vt_or(vt_string(site, KEY_kernel), vt_string(site, KEY_api));
    detail = vt_or(vt_allocator_name(site), detail);
    if (vt_is(site, KEY_kind, "code"))
        detail = vt_or(vt_string(site, KEY_owner), detail);
    write_frame(folding->out, vt_format("[%s%s%s]", what, detail ? " " : "", vt_or(detail, "")),
                ' ');
    fprintf(folding->out, "%lld\n", (long long)bytes);
}

static bool counts(const struct folding *folding, struct vt_member member, const json_t *site) {
    enum vt_kind kind = vt_kind_of(site);
    if (!vt_is_on(site, member.device) || !vt_int(site, folding->field))
        return false;
    if (folding->tensors || kind == VT_TENSORS)
        return folding->tensors && kind == VT_TENSORS;
    return folding->instant ? vt_kind_in_sum(kind) : vt_kind_asked(kind);
}

static void fold(const struct folding *folding, struct vt_member member) {
    int64_t unexplained = 0;
    if (!folding->tensors && folding->instant)
        unexplained = vt_int(json_object_get(member.device, folding->instant), KEY_unexplained);
    VT_EACH(site, member.process, KEY_sites) {
        if (!counts(folding, member, site))
            continue;
        struct vt_kept mark = vt_keep_mark();
        int64_t bytes = vt_absorb_unexplained(site, vt_int(site, folding->field), &unexplained);
        write_line(folding, member, site, vt_string(site, KEY_kind), bytes);
        vt_keep_release(mark);
    }
    write_line(folding, member, NULL, "unexplained", unexplained);
}

static bool holds(const struct folding *folding, struct vt_member member) {
    VT_EACH(site, member.process, KEY_sites)
        if (counts(folding, member, site))
            return true;
    return false;
}

void vt_write_folded(FILE *out, const json_t *report, struct vt_export_options options) {
    struct folding folding = {.out = out,
                              .field = options.text.leaks    ? KEY_leaked
                                       : options.cumulative  ? KEY_total
                                       : options.text.moment ? KEY_at_time
                                                             : KEY_at_peak,
                              .instant = options.text.leaks || options.cumulative ? NULL
                                         : options.text.moment                    ? KEY_at_time
                                                                                  : KEY_peak,
                              .tensors = options.tensors ||
                                         vt_has_only_cpu_tensors(report, options.text.device)};
    struct vt_member *members = vt_members(report, options.text.device), *member;
    int holders = 0;
    DL_FOREACH(members, member)
        holders += holds(&folding, *member);
    folding.several = holders > 1;
    DL_FOREACH(members, member)
        fold(&folding, *member);
}
