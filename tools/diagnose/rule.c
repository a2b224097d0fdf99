#include "diagnose/rule.h"

bool vt_has_advice(const json_t *process, const char *rule, const json_t *device) {
    VT_EACH(advice, process, KEY_advice)
        if (vt_is(advice, KEY_rule, rule) && vt_is_on(advice, device))
            return true;
    return false;
}

void vt_add_advice(json_t *process, const char *rule, const json_t *device, json_int_t site,
                   double saves, const char *text) {
    if (!text || vt_has_advice(process, rule, device))
        return;
    if (!vt_known(process, KEY_advice))
        vt_set(process, KEY_advice, json_array());
    bool known = saves > 0 && saves < (double)INT64_MAX;
    vt_append(process, KEY_advice,
              json_pack("{ss so so so so}", KEY_rule, rule, KEY_device,
                        vt_json_known(device, vt_int(device, KEY_ordinal)), KEY_site,
                        vt_json_known(site >= 0, site), KEY_saves,
                        vt_json_known(known, known ? (int64_t)saves : 0), KEY_text,
                        vt_json_text(text)));
}

const json_t *vt_allocator_on(const json_t *device, const char *name) {
    VT_EACH(allocator, device, KEY_allocators)
        if (vt_is(allocator, KEY_name, name))
            return allocator;
    return NULL;
}

bool vt_has_refused(const json_t *process, const char *allocator) {
    VT_EACH(failure, process, KEY_failures)
        if (vt_is(failure, KEY_allocator, allocator))
            return true;
    return false;
}

json_t *vt_edit(json_t *process, const char *list, size_t index) {
    json_t *elements = json_object_get(process, list);
    json_array_set_new(elements, index, json_deep_copy(json_array_get(elements, index)));
    return json_array_get(elements, index);
}
