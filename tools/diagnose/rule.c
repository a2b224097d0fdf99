#include "diagnose/rule.h"

bool vt_has_advice(const json_t *process, const char *rule, const json_t *device) {
    VT_EACH(advice, process, "advice")
        if (vt_is(advice, "rule", rule) && vt_is_on(advice, device))
            return true;
    return false;
}

void vt_add_advice(json_t *process, const char *rule, const json_t *device, json_int_t site,
                   double saves, const char *text) {
    if (!text || vt_has_advice(process, rule, device))
        return;
    if (!vt_known(process, "advice"))
        vt_set(process, "advice", json_array());
    bool known = saves > 0 && saves < (double)INT64_MAX;
    vt_append(process, "advice",
              json_pack("{ss so so so so}", "rule", rule, "device",
                        vt_json_known(device, vt_int(device, "ordinal")), "site",
                        vt_json_known(site >= 0, site), "saves",
                        vt_json_known(known, known ? (int64_t)saves : 0), "text",
                        vt_json_text(text)));
}

const json_t *vt_allocator_on(const json_t *device, const char *name) {
    VT_EACH(allocator, device, "allocators")
        if (vt_is(allocator, "name", name))
            return allocator;
    return NULL;
}

bool vt_has_refused(const json_t *process, const char *allocator) {
    VT_EACH(failure, process, "failures")
        if (vt_is(failure, "allocator", allocator))
            return true;
    return false;
}

json_t *vt_edit(json_t *process, const char *list, size_t index) {
    json_t *elements = json_object_get(process, list);
    json_array_set_new(elements, index, json_deep_copy(json_array_get(elements, index)));
    return json_array_get(elements, index);
}
