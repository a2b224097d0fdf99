/* The report model is the report's own JSON, so fields from later releases survive a merge.
 * These read it. They take NULL and missing keys: load/schema.c has checked the types. */
#ifndef VT_MODEL_H
#define VT_MODEL_H

#include <jansson.h>

#include "base/base.h"
#include "report/keys.h"
#include "vramtrack/ledger.h"

#define VT_REPORT_VERSION 1

/* Over the array under `key`. */
#define VT_EACH(item, object, key)                                                                 \
    for (json_t *item##_all = json_object_get(object, key), *item, *item##_once = item##_all;      \
         item##_once; item##_once = NULL)                                                          \
        for (size_t item##_index = 0; (item = json_array_get(item##_all, item##_index));           \
             item##_index++)

static inline bool vt_known(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return value && !json_is_null(value);
}

static inline int64_t vt_int(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static inline double vt_real(const json_t *object, const char *key) {
    return (double)vt_int(object, key);
}

static inline const char *vt_string(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static inline bool vt_flag(const json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

static inline bool vt_is(const json_t *object, const char *key, const char *text) {
    return vt_equal(vt_string(object, key), text);
}

static inline size_t vt_length(const json_t *object, const char *key) {
    return json_array_size(json_object_get(object, key));
}

/* A device's figure, such as (KEY_peak, KEY_footprint). */
static inline double vt_figure(const json_t *device, const char *instant, const char *kind) {
    return vt_real(json_object_get(device, instant), kind);
}

/* These take over the reference to `value`. */
static inline void vt_set(json_t *object, const char *key, json_t *value) {
    json_object_set_new(object, key, value);
}

static inline void vt_append(json_t *object, const char *key, json_t *value) {
    json_array_append_new(json_object_get(object, key), value);
}

static inline json_t *vt_json_known(bool known, int64_t value) {
    return known ? json_integer(value) : json_null();
}

/* Null for NULL. Bytes that are not UTF-8 are spelled out. */
json_t *vt_json_text(const char *text);

/* An object's keys, with NULL after the last. They live as long as it does. */
const char **vt_sorted_keys(json_t *object);

json_t *vt_report_new(void);

/* VT_FIGURES for a kind from a later release. */
enum vt_kind vt_kind_of(const json_t *site);

/* Whether a site, a failure or a phase's row is on this device; with NULL, on the host. */
bool vt_is_on(const json_t *item, const json_t *device);

/* The device that it is on; NULL for the host. */
const json_t *vt_device_of(const json_t *process, const json_t *item);

/* The frame that a site's or a failure's `headline` names. NULL if it has none. */
const json_t *vt_stored_headline(const json_t *process, const json_t *item);

/* The frame whose line is shown for it, which may be a wrapper's caller or a forward line. NULL if
 * it has none, as a pool has. This and the two texts below are defined in place.c. */
const json_t *vt_headline_frame(const json_t *process, const json_t *item);

/* "main", or "app+0x1234" where there is no symbol. */
const char *vt_frame_name(const json_t *frame);

/* "app.c:12", or "". */
const char *vt_frame_line(const json_t *frame);

/* "make_handles > cublasCreate", in about `width` columns. */
const char *vt_calls_text(const json_t *process, const json_t *item, int width);

/* The same, with the line: "make_handles > cublasCreate (handles.c:199)". */
const char *vt_place_text(const json_t *process, const json_t *item);

bool vt_is_oom(const json_t *failure);

#endif
