#include "report/setup.h"

enum { MOST_VALUES = 32 };

static const struct {
    const char *key, *name;
} compared[VT_SETUP_LOADING] = {
    {"gpu", "GPU"}, {"meter", "meter"}, {"driver", "driver"}, {"cuda", "driver's CUDA version"}};

static void add(json_t *set, const char *text) {
    if (text)
        vt_set(set, text, json_true());
}

static void add_pairs(json_t *set, json_t *pairs, const char *between) {
    const char *name;
    json_t *value;
    json_object_foreach(pairs, name, value)
        add(set, json_is_string(value)
                     ? vt_format("%s%s%s", name, between, json_string_value(value))
                     : name);
}

static void collect(json_t *set, const json_t *process, enum vt_setup fact) {
    long long cuda = vt_int(process, KEY_driver_version);
    switch (fact) {
    case VT_SETUP_GPU:
    case VT_SETUP_METER:
        VT_EACH(device, process, KEY_devices)
            add(set, vt_string(device, fact == VT_SETUP_GPU ? KEY_name : KEY_meter));
        break;
    case VT_SETUP_DRIVER:
        add(set, vt_string(process, KEY_driver));
        break;
    case VT_SETUP_CUDA:
        add(set, cuda ? vt_format("%lld.%lld", cuda / 1000, cuda % 1000 / 10) : NULL);
        break;
    case VT_SETUP_LOADING:
        add(set, vt_string(process, KEY_module_loading));
        break;
    case VT_SETUP_LIBRARIES:
        add_pairs(set, json_object_get(process, KEY_libraries), " ");
        break;
    default:
        add_pairs(set, json_object_get(process, KEY_settings), "=");
    }
}

const char *vt_setup(const json_t *report, enum vt_setup fact) {
    json_t *set = json_object();
    VT_EACH(process, report, KEY_processes)
        collect(set, process, fact);
    const char *text = NULL, **values = vt_sorted_keys(set);
    for (int i = 0; values[i] && i <= MOST_VALUES; i++)
        text = vt_format("%s%s%s", vt_or(text, ""), i ? ", " : "",
                         i < MOST_VALUES ? values[i] : "...");
    json_decref(set);
    return text;
}

json_t *vt_setup_json(const json_t *report) {
    json_t *setup = json_object();
    for (int fact = 0; fact < VT_SETUP_LOADING; fact++)
        vt_set(setup, compared[fact].key, vt_json_text(vt_setup(report, fact)));
    return setup;
}

const char *vt_setup_difference(const json_t *old, const json_t *new) {
    for (int fact = 0; fact < VT_SETUP_LOADING; fact++) {
        const char *was = vt_or(vt_string(old, compared[fact].key), "unknown");
        const char *is = vt_or(vt_string(new, compared[fact].key), "unknown");
        if (!vt_equal(was, is))
            return vt_format("the %s was %s and is %s", compared[fact].name, was, is);
    }
    return NULL;
}
