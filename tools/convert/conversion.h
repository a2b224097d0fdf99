/* What the parts of a conversion share. convert.h has the whole. */
#ifndef VT_CONVERSION_H
#define VT_CONVERSION_H

#include <jansson.h>

#include "frames/frames.h"

/* One conversion's state. */
struct vt_conversion {
    const struct vt_ledger *ledger;
    struct vt_frames frames;
    json_t *process;
    json_t *frame_indexes; /* by the frame's JSON text */
};

/* A conversion in parts. The end gives the process. */
struct vt_conversion vt_conversion_begin(const struct vt_ledger *ledger);
json_t *vt_conversion_end(struct vt_conversion *conversion);

/* Each adds its part to `conversion->process`. */
void vt_convert_one_site(struct vt_conversion *conversion, const struct vt_site_record *site);
void vt_convert_failures(struct vt_conversion *conversion);
void vt_convert_devices(struct vt_conversion *conversion);
void vt_convert_allocators(struct vt_conversion *conversion); /* after devices and failures */
void vt_convert_notes(struct vt_conversion *conversion);
void vt_convert_timeline(struct vt_conversion *conversion);

/* Adds a site's allocator, label and the like to `json`, which has its stack and owner already. */
void vt_convert_traits(struct vt_conversion *conversion, json_t *json,
                       const struct vt_site_record *site);

/* Windows and pools make sites that turn out to hold nothing. */
static inline bool vt_site_is_reported(const struct vt_site_record *site) {
    return site->total || site->kind == VT_CONTEXT;
}

/* The ordinal of the account at `ref`; null for the host and for none. */
json_t *vt_ordinal_json(const struct vt_ledger *ledger, vt_ref ref);

#endif
