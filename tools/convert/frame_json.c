#include "convert/frame_json.h"

#include "frames/origin.h"

/* That of vramtrack/build_stamp.h, which stands in for a build id. No linker makes one this long.
 */
enum { STAMP_SIZE = 3 * sizeof(int64_t) };

json_t *vt_frame_json(struct vt_private private, const struct vt_frame *frame) {
    json_t *json = json_pack("{so so so so}", KEY_function, vt_json_text(frame->place.function),
                             KEY_file, vt_json_text(vt_public_path(private, frame->place.file)),
                             KEY_line, vt_json_known(frame->place.line > 0, frame->place.line),
                             KEY_module, vt_json_text(vt_basename(frame->module)));
    if (frame->place.name && !vt_equal(frame->place.name, frame->place.function))
        vt_set(json, KEY_name, vt_json_text(frame->place.name));
    if (frame->module)
        vt_set(json, KEY_offset, json_integer((json_int_t)frame->offset));
    if (frame->inlined)
        vt_set(json, KEY_inlined, json_true());
    if (frame->python)
        vt_set(json, KEY_python, json_true());
    struct vt_origin origin = vt_origin_of(frame);
    if (origin.role != VT_USER)
        vt_set(json, KEY_library, vt_json_text(vt_or(origin.name, "system")));
    return json;
}

const char *vt_build_id_text(const uint8_t *id, size_t size) {
    char *text = vt_keep(2 * size + 1);
    for (size_t i = 0; i < size; i++)
        snprintf(text + 2 * i, 3, "%02x", id[i]);
    return text;
}

void vt_list_module(json_t *process, const struct vt_frame *frame) {
    const struct vt_module_record *record = frame->module_record;
    if (!record || frame->place.file)
        return;
    size_t size = VT_MIN(record->build_id_size, sizeof record->build_id);
    json_t *module =
        json_pack("{so ss? sb}", KEY_name, vt_json_text(vt_basename(frame->module)), KEY_build_id,
                  size && size != STAMP_SIZE ? vt_build_id_text(record->build_id, size) : NULL,
                  KEY_is_program, (record->flags & VT_MODULE_PROGRAM) != 0);
    if (!vt_known(process, KEY_modules))
        vt_set(process, KEY_modules, json_array());
    bool listed = false;
    VT_EACH(other, process, KEY_modules)
        listed = listed || json_equal(other, module);
    if (!listed)
        vt_append(process, KEY_modules, json_incref(module));
    json_decref(module);
}
