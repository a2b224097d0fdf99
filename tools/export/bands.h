/* A track, cut into the bands and the pixel columns of a graph. page/graph.js does the same. */
#ifndef VT_BANDS_H
#define VT_BANDS_H

#include "report/timeline.h"

enum { VT_SITE_BANDS = 6, VT_MOST_BANDS = 9 };

struct vt_band {
    const char *label, *line;
    const char *colour; /* This names a class of graph.css. */
    double *bytes;      /* It has a size for each step of the track. */
};

struct vt_bands {
    struct vt_band at[VT_MOST_BANDS]; /* The first is drawn at the bottom. */
    size_t count;
};

struct vt_bands vt_bands_by_kind(const json_t *track);

/* Returns a band for each of the largest lines of code, and one for the rest. */
struct vt_bands vt_bands_by_site(const json_t *track);

struct vt_column {
    size_t step; /* This is the highest of the steps that the column touches. */
    double high, low;
    bool begun; /* It is false before the track's first step. */
};

/* Cuts the time from 0 to `duration` into `count` columns of equal width. */
struct vt_column *vt_columns(const json_t *track, double duration, int count);

#endif
