#include "load/load.h"

#include "base/files.h"
#include "base/progress.h"
#include "convert/convert.h"
#include "diagnose/advice.h"
#include "load/decode.h"
#include "load/parse.h"
#include "load/schema.h"
#include "report/runs.h"

/* Returns how far a process had come, to choose among several records of it. Of two that are
 * otherwise equal, the one from `run` knows more. */
static double progress(const json_t *process) {
    double calls = vt_flag(process, KEY_complete) ? 1e15 : 0;
    VT_EACH(site, process, KEY_sites)
        calls += vt_real(site, KEY_calls);
    return calls + vt_known(process, KEY_signal) + vt_known(process, KEY_run);
}

/* Returns NULL where nothing tells this process from another with its pid. */
static const char *identity(const json_t *process) {
    if (!vt_known(process, KEY_host_id))
        return NULL;
    return vt_format("%s %lld %lld", vt_string(process, KEY_host_id),
                     (long long)vt_int(process, KEY_pid), (long long)vt_int(process, KEY_start_ms));
}

/* Where a process is in the report, or the number of processes if it is not there. The index is
 * kept from call to call, and is only a hint: merging must not take quadratic time. */
static size_t position(const json_t *processes, const json_t *process) {
    static json_t *index;
    const char *key = identity(process);
    size_t count = json_array_size(processes);
    if (!key)
        return count;
    if (!index)
        index = json_object();
    size_t known = (size_t)vt_int(index, key);
    if (known < count && vt_equal(identity(json_array_get(processes, known)), key))
        return known;
    vt_set(index, key, json_integer((json_int_t)count));
    return count;
}

static void add_unreadable(json_t *report, const char *name) {
    if (!json_object_get(report, KEY_unreadable))
        vt_set(report, KEY_unreadable, json_array());
    vt_append(report, KEY_unreadable, vt_json_text(name));
}

/* A folder may hold a process twice: in a report made on the way, and in the last one. */
static void merge(json_t *report, const json_t *part) {
    json_t *processes = json_object_get(report, KEY_processes);
    VT_EACH(process, part, KEY_processes) {
        size_t at = position(processes, process);
        if (at == json_array_size(processes))
            json_array_append(processes, process);
        else if (progress(process) >= progress(json_array_get(processes, at)))
            json_array_set(processes, at, process);
    }
    VT_EACH(name, part, KEY_unreadable)
        add_unreadable(report, vt_or(json_string_value(name), "?"));
    vt_merge_runs(report, part);
    if (!vt_known(report, KEY_vramtrack_version) && vt_known(part, KEY_vramtrack_version))
        json_object_set(report, KEY_vramtrack_version,
                        json_object_get(part, KEY_vramtrack_version));
}

json_t *vt_report_made_here(void) {
    return json_pack("{ss si ss s[]}", KEY_format, "vramtrack", KEY_version, VT_REPORT_VERSION,
                     KEY_vramtrack_version, VT_VERSION, KEY_processes);
}

static json_t *from_bytes(const char *bytes, size_t size, const char *name) {
    if (!vt_is_ledger(bytes, size))
        return vt_parse(bytes, size, name, "a vramtrack report or ledger");
    struct vt_ledger ledger;
    if (!vt_ledger_open(&ledger, bytes, size, name))
        return NULL;
    json_t *report = vt_report_made_here();
    vt_append(report, KEY_processes, vt_convert(&ledger));
    vt_ledger_close(&ledger);
    return report;
}

json_t *vt_load_json(const char *path) {
    size_t size;
    char *bytes = vt_read_decoded(path, &size);
    json_t *json = bytes ? from_bytes(bytes, size, vt_input_name(path)) : NULL;
    free(bytes);
    return json;
}

bool vt_merge(json_t *report, json_t *part, const char *path) {
    bool sound = part != NULL;
    if (vt_is(part, KEY_format, VT_BASELINE_FORMAT))
        sound = vt_error("%s is a baseline, not a report: give it to check --baseline",
                         vt_input_name(path));
    sound = sound && vt_check_report(part, vt_input_name(path));
    if (sound)
        merge(report, part);
    else
        add_unreadable(report, vt_basename(path));
    return sound;
}

/* Files that are plainly something else are passed over. One that was cut off before it named its
 * format may be ours. */
static bool load_entry(json_t *report, const char *path) {
    enum { TOO_SHORT_TO_TELL = 32 };
    size_t size;
    char *bytes = vt_read_decoded(path, &size);
    bool named = vt_starts(vt_basename(path), "vramtrack.");
    bool foreign = bytes && !named && !vt_is_ledger(bytes, size) &&
                   !strstr(bytes, "\"vramtrack\"") &&
                   (size > TOO_SHORT_TO_TELL || strpbrk(bytes, "}]"));
    json_t *part = bytes && !foreign ? from_bytes(bytes, size, path) : NULL;
    free(bytes);
    if (part && !vt_is(part, KEY_format, "vramtrack"))
        foreign = !named || vt_starts(vt_string(part, KEY_format), "vramtrack-");
    bool merged = !foreign && vt_merge(report, part, path);
    json_decref(part);
    return merged;
}

static bool is_named_like_input(const char *path) {
    return (vt_ends(path, ".json") || vt_ends(path, ".json.gz") || vt_ends(path, ".ledger") ||
            vt_ends(path, ".ledger.gz")) &&
           *vt_basename(path) != '.'; /* macOS puts ._NAME files into archives */
}

bool vt_is_folder_input(const char *path) {
    size_t size;
    char *bytes = is_named_like_input(path) ? vt_read_decoded(path, &size) : NULL;
    bool ours = bytes && (vt_is_ledger(bytes, size) ||
                          (strstr(bytes, "\"vramtrack\"") && strstr(bytes, "\"processes\"")));
    free(bytes);
    return ours;
}

int vt_load_folder(json_t *report, const char *path) {
    const char **files = vt_list_folder(path, "");
    if (!files)
        return -1;
    size_t count = 0;
    for (const char **file = files; *file; file++)
        if (is_named_like_input(*file))
            files[count++] = *file;
        else if (vt_starts(vt_basename(*file), VT_UNFINISHED_PREFIX) &&
                 vt_ends(*file, VT_UNFINISHED_SUFFIX))
            vt_add_unfinished_run(report, *file);
    int loaded = 0;
    vt_progress_add(count);
    for (size_t i = 0; i < count; i++) {
        loaded += load_entry(report, files[i]);
        vt_progress_done(1);
    }
    return loaded;
}

bool vt_load(json_t *report, const char *path) {
    if (!vt_is_folder(path)) {
        json_t *part = vt_load_json(path);
        bool merged = vt_merge(report, part, path);
        json_decref(part);
        return merged;
    }
    size_t bad = vt_length(report, KEY_unreadable);
    int loaded = vt_load_folder(report, path);
    if (!loaded && bad == vt_length(report, KEY_unreadable))
        vt_error("the folder %s holds no report or ledger", path);
    return loaded > 0;
}

bool vt_load_all(json_t *report, char *const *paths, int count, bool empty_folders) {
    size_t files = 0;
    for (int i = 0; i < count; i++)
        files += !vt_is_folder(paths[i]);
    vt_progress_add(files);
    bool fine = true;
    for (int i = 0; i < count; i++) {
        bool folder = vt_is_folder(paths[i]);
        if (fine)
            fine = folder && empty_folders ? vt_load_folder(report, paths[i]) >= 0
                                           : vt_load(report, paths[i]);
        vt_progress_done(!folder);
    }
    if (fine)
        vt_diagnose_report(report);
    return fine;
}
