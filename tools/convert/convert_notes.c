/* Notes: what a reader must know to trust the figures. */
#include "base/text.h"
#include "convert/conversion.h"
#include "frames/origin.h"
#include "report/model.h"

static void note(json_t *process, const char *name, const char *text) {
    vt_append(process, KEY_notes,
              json_pack("{ss so}", KEY_note, name, KEY_text, vt_json_text(text)));
}

static const char *joined(const char *list, const char *item) {
    return list ? vt_format("%s, %s", list, item) : item;
}

static void recorded_notes(struct vt_conversion *conversion) {
    static const struct {
        const char *name, *before, *after;
    } sentences[VT_NOTES] = {
        [VT_NOTE_BLIND_SPOT] =
            {"blind_spot",
             "The driver gave entries that have no hook, so their calls were not seen: ", "."},
        [VT_NOTE_SLOW_METER] = {"slow_meter",
                                "The meter was slow, so some kernels, streams or graphs were not "
                                "measured one by one. What they took is an estimate, or in no site",
                                "."},
        [VT_NOTE_PYTHON_UNKNOWN] = {"python_unknown", "The frames of Python ",
                                    " cannot be read, so stacks are native only."},
        [VT_NOTE_ARRAY_FORMAT] =
            {"array_format",
             "Arrays of these formats have no known size, and are in no site: ", "."},
        [VT_NOTE_PHASE_LIMIT] = {"phase_limit", "Phases beyond the first 4096 names share one row",
                                 "."},
        [VT_NOTE_STACK_LIMIT] = {"stack_limit",
                                 "The ledger had no room for more stacks, so the later ones share "
                                 "a site with no stack. Totals are right",
                                 "."},
        [VT_NOTE_CLOSED_POOL] =
            {"closed_pool", "A pool is shown as one row, since its blocks cannot be followed (",
             ")."},
        [VT_NOTE_LABEL_LIMIT] = {"label_limit", "Labels beyond the first 4096 share one text", "."},
        [VT_NOTE_BYPASS] = {"bypass",
                            "These were loaded with RTLD_DEEPBIND or dlmopen, so their CUDA calls "
                            "were not seen: ",
                            "."},
    };
    const char *lists[VT_NOTES] = {0};
    int counts[VT_NOTES] = {0};
    VT_EACH_RECORD(conversion->ledger, note, VT_RECORD_NOTE, record) {
        const char *text = vt_or(vt_ledger_text(conversion->ledger, record->text), "");
        const char *value = strchr(text, '=');
        if (record->note == VT_NOTE_SETTING && value)
            vt_set(json_object_get(conversion->process, KEY_settings),
                   vt_utf8(vt_format("%.*s", (int)(value - text), text)), vt_json_text(value + 1));
        else if (record->note < VT_NOTES && counts[record->note]++ < 7)
            lists[record->note] =
                joined(lists[record->note], counts[record->note] < 7 ? text : "and more");
    }
    for (int i = VT_NOTE_SETTING + 1; i < VT_NOTES; i++)
        if (lists[i] && sentences[i].name)
            note(conversion->process, sentences[i].name,
                 vt_format("%s%s%s", sentences[i].before, lists[i], sentences[i].after));
}

static void meter_notes(struct vt_conversion *conversion) {
    bool silent = false;
    VT_EACH_RECORD(conversion->ledger, gaps, VT_RECORD_GAPS, gaps)
        silent |= gaps->flags & VT_GAP_SILENT;
    if (silent)
        note(conversion->process, "silent_meter",
             "NVML gave no figure for part of the run, so memory that is not asked for by size was "
             "not measured then.");
    VT_EACH(device, conversion->process, KEY_devices) {
        if (!vt_flag(device, KEY_peak_is_bound))
            continue;
        const char *limit =
            vt_known(device, KEY_at_most)
                ? vt_format("It was at most %s", vt_size(vt_real(device, KEY_at_most)))
                : "No upper bound is known";
        note(conversion->process, "peak_bound",
             vt_format(
                 "The peak of GPU %.0f may have been higher, while the meter was not read. %s. "
                 "What was allocated is exact.",
                 vt_real(device, KEY_ordinal), limit));
    }
}

static void eager_loading(struct vt_conversion *conversion) {
    const struct vt_ledger *ledger = conversion->ledger;
    if (!vt_is(conversion->process, KEY_module_loading, "eager"))
        return;
    const char *list = NULL;
    int count = 0;
    VT_EACH_RECORD(ledger, module, VT_RECORD_MODULE, module) {
        const char *path = vt_ledger_text(ledger, module->path);
        if (!vt_symbols_have_gpu_code(vt_symbols(path, module)))
            continue;
        vt_append(conversion->process, KEY_gpu_code, vt_json_text(vt_module_name(path)));
        if (count++ < 9)
            list = joined(list, count < 9 ? vt_module_name(path) : "and more");
    }
    if (list)
        note(conversion->process, "eager_context",
             vt_format("Kernels that load while a context is made count as context, and cannot be "
                       "split. These carry GPU code: %s.",
                       list));
}

static void site_notes(json_t *process, bool module_missing) {
    bool unseen = false, backward = false, no_lines = false, any_lines = false;
    const json_t *unmeasured = NULL;
    VT_EACH(site, process, KEY_sites) {
        const json_t *headline = vt_headline_frame(process, site);
        unseen |= json_is_false(json_object_get(site, KEY_creation_seen));
        backward |= vt_flag(site, KEY_backward) && !vt_known(site, KEY_forward);
        no_lines |= headline && !vt_known(headline, KEY_file);
        any_lines |= vt_known(headline, KEY_file);
        if (vt_known(site, KEY_at_most))
            unmeasured = site;
    }
    if (unseen)
        note(process, "unseen_context",
             "A context was made by a route that has no hook, and is charged to the first call "
             "that showed it.");
    if (unmeasured)
        note(process, "unmeasured_context",
             vt_format(
                 "The meter could not be read before a context was made, so its size is unknown. "
                 "Just after, the whole GPU had %s in use.",
                 vt_size(vt_real(unmeasured, KEY_at_most))));
    if (backward)
        note(process, "backward_thread",
             "Some allocations come from PyTorch's backward thread, which has no Python frames. "
             "torch.autograd.set_multithreading_enabled(False) brings them to the line of "
             "backward().");
    if (no_lines && !any_lines && !module_missing)
        note(process, "no_lines", "The program has no line numbers: build it with -g.");
}

void vt_convert_notes(struct vt_conversion *conversion) {
    if (conversion->ledger->header->stopped)
        note(conversion->process, "stopped",
             "Tracking stopped early, so the figures cover only the first part of the run.");
    recorded_notes(conversion);
    meter_notes(conversion);
    eager_loading(conversion);
    if (conversion->frames.missing)
        note(conversion->process, "module_changed",
             vt_format("%s is gone or has been rebuilt, so its frames have only offsets.",
                       vt_basename(conversion->frames.missing)));
    site_notes(conversion->process, conversion->frames.missing != NULL);
}
