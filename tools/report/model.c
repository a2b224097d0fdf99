#include "report/model.h"

#include "base/text.h"
#include "vramtrack/cuda_abi.h"

json_t *vt_json_text(const char *text) {
    return text ? json_string(vt_utf8(text)) : json_null();
}

static int by_text(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

const char **vt_sorted_keys(json_t *object) {
    const char **keys = vt_keep((json_object_size(object) + 1) * sizeof *keys);
    size_t count = 0;
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        keys[count++] = json_object_iter_key(at);
    qsort(keys, count, sizeof *keys, by_text);
    return keys;
}

json_t *vt_report_new(void) {
    return json_pack("{ss si s[]}", KEY_format, "vramtrack", KEY_version, VT_REPORT_VERSION,
                     KEY_processes);
}

enum vt_kind vt_kind_of(const json_t *site) {
    unsigned kind = 0;
    while (kind < VT_FIGURES && !vt_is(site, KEY_kind, vt_kind_name(kind)))
        kind++;
    return kind;
}

bool vt_is_on(const json_t *item, const json_t *device) {
    if (!device || !vt_known(item, KEY_device))
        return !device && !vt_known(item, KEY_device);
    return vt_int(item, KEY_device) == vt_int(device, KEY_ordinal);
}

const json_t *vt_device_of(const json_t *process, const json_t *item) {
    VT_EACH(device, process, KEY_devices)
        if (vt_is_on(item, device))
            return device;
    return NULL;
}

const json_t *vt_stored_headline(const json_t *process, const json_t *item) {
    const json_t *index = json_object_get(item, KEY_headline);
    if (!index)
        index = json_array_get(json_object_get(item, KEY_stack), 0);
    if (!json_is_integer(index))
        return NULL;
    return json_array_get(json_object_get(process, KEY_frames), (size_t)json_integer_value(index));
}

const char *vt_frame_name(const json_t *frame) {
    if (vt_known(frame, KEY_function))
        return vt_or(vt_string(frame, KEY_name), vt_string(frame, KEY_function));
    if (!vt_known(frame, KEY_module))
        return "(generated code)";
    if (!vt_known(frame, KEY_offset))
        return vt_string(frame, KEY_module);
    return vt_format("%s+%#llx", vt_string(frame, KEY_module),
                     (unsigned long long)vt_int(frame, KEY_offset));
}

const char *vt_frame_line(const json_t *frame) {
    if (!vt_known(frame, KEY_line) || !vt_known(frame, KEY_file))
        return vt_or(vt_string(frame, KEY_file), "");
    return vt_format("%s:%lld", vt_string(frame, KEY_file), (long long)vt_int(frame, KEY_line));
}

bool vt_is_oom(const json_t *failure) {
    return vt_int(failure, KEY_error) == CUDA_ERROR_OUT_OF_MEMORY;
}
