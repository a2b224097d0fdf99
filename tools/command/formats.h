/* The formats in which a report can be written. */
#ifndef VT_FORMATS_H
#define VT_FORMATS_H

#include "export/export.h"

/* The names are in the order of vt_formats. */
#define VT_FORMAT_NAMES "text|json|markdown|html|svg|csv|folded|perfetto|pprof|prometheus"

struct vt_format_row {
    const char *name;
    const char *flags; /* These are the keys of the flags of `report` that it takes. */
    void (*write)(FILE *out, const json_t *report, struct vt_export_options options);
};

extern const struct vt_format_row vt_formats[];

/* Writes to `path`, or to stdout if that is NULL. On failure, it says why. */
bool vt_write_format(const struct vt_format_row *format, const json_t *report,
                     struct vt_export_options options, const char *path);

#endif
