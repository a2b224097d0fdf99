/* The formats in which a report can be written. */
#ifndef VT_FORMATS_H
#define VT_FORMATS_H

#include "export/export.h"

/* In the order of vt_formats. */
#define VT_FORMAT_NAMES "text|json|markdown|html|svg|csv|folded|perfetto|pprof|prometheus"

struct vt_format_row {
    const char *name;
    const char *flags; /* the keys of the flags of `report` that mean something to it */
    void (*write)(FILE *out, const json_t *report, struct vt_export_options options);
};

extern const struct vt_format_row vt_formats[];

/* To stdout for a NULL path. On failure, says why. */
bool vt_write_format(const struct vt_format_row *format, const json_t *report,
                     struct vt_export_options options, const char *path);

#endif
