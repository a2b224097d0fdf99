/* What a notebook shows under a cell: the report's stretch, as text and as HTML. */
#ifndef VT_NOTEBOOK_H
#define VT_NOTEBOOK_H

#include "export/export.h"

/* The sizes of a row or of a table, as gains since the cell's start. */
struct vt_gains {
    double at_peak, kept, took;
};

struct vt_notebook_row {
    struct vt_gains gains;
    const char *kind, *name;
    const char *line, *source; /* "In[3]:2" and the code there. Either may be empty. */
};

/* The rows of one figure on one device. They add up to its track's gains. */
struct vt_notebook_table {
    const json_t *track;
    const char *title;   /* "GPU 0, as nvidia-smi counts this process" */
    const char *summary; /* The peak, and what was kept and taken, as a sentence. */
    struct vt_notebook_row *rows;
    size_t count;
    struct vt_notebook_table *prev, *next;
};

/* A list with a table for each figure that changed, those of allocators' blocks first. */
struct vt_notebook_table *vt_notebook_tables(const json_t *process, struct vt_text_options options);

/* A size for a row, which is empty for 0. */
const char *vt_gain_text(double bytes, bool with_sign);

void vt_write_notebook_text(FILE *out, const json_t *process,
                            const struct vt_notebook_table *tables);
void vt_write_notebook_html(FILE *out, const json_t *process,
                            const struct vt_notebook_table *tables);

/* The sentences that go under the tables, in a list that the caller owns. */
json_t *vt_notebook_remarks(const json_t *process, const struct vt_notebook_table *tables);

#endif
