#include "diagnose/floor.h"

#include <math.h>

/* A cache of random keys fills ever more slowly. A leak's last quarter gains at least this much of
 * what its second quarter did. */
#define LEAST_PACE 0.45

/* The end of a life may lie within a cycle, whose temporaries look like a floor. This share of the
 * life covers one cycle of 16 or more. */
#define LAST_CYCLE 0.0625

struct floor {
    int64_t at[VT_POINTS];
    const double *progress;
    int first, last;
    bool dips; /* something was freed on the way */
};

/* The last allocation's epoch may also hold the shutdown, so its low point does not count. */
static struct floor floor_of(struct vt_life life, const int64_t *held, const int64_t *low) {
    struct floor floor = {.progress = life.progress, .first = life.first, .last = life.last};
    int64_t least = INT64_MAX;
    for (int i = life.last - 1; i >= life.first; i--) {
        floor.at[i] = VT_MIN(least, held[i]);
        floor.dips |= least < held[i];
        least = VT_MIN(floor.at[i], low[i]);
    }
    floor.at[life.last] = held[life.last];
    if (held[life.last] <= floor.at[life.last - 1])
        floor.last--;
    return floor;
}

static double span_of(const struct floor *floor) {
    return floor->progress[floor->last] - floor->progress[floor->first];
}

/* Returns the last moment that lies within this share of the floor's span. */
static int moment_at(const struct floor *floor, double share) {
    double limit = floor->progress[floor->first] + share * span_of(floor);
    int index = floor->first;
    while (index < floor->last && floor->progress[index + 1] <= limit)
        index++;
    return index;
}

/* Returns the gain for each unit of progress between two shares of the span. */
static double pace(const struct floor *floor, double from, double to) {
    int a = moment_at(floor, from), b = to < 1 ? moment_at(floor, to) : floor->last;
    double progress = floor->progress[b] - floor->progress[a];
    return progress > 0 ? (double)(floor->at[b] - floor->at[a]) / progress : 0;
}

struct steps {
    int count, latest;
    double longest_wait;
    int64_t usual; /* the median gain */
};

/* Gains with no progress between them are one step, as when a loop fills a buffer. */
static struct steps steps_of(const struct floor *floor) {
    struct steps steps = {.latest = floor->first};
    int64_t gains[VT_POINTS] = {0};
    for (int i = floor->first + 1; i <= floor->last; i++) {
        double wait = floor->progress[i] - floor->progress[steps.latest];
        if (floor->at[i] == floor->at[i - 1] || wait <= 0)
            continue;
        gains[steps.count++] = floor->at[i] - floor->at[steps.latest];
        steps.longest_wait = VT_MAX(steps.longest_wait, wait);
        steps.latest = i;
    }
    vt_sort_numbers(gains, (size_t)steps.count);
    steps.usual = gains[steps.count / 2];
    return steps;
}

static bool is_steady(struct floor floor, double *patience) {
    if (floor.dips)
        floor.last = moment_at(&floor, 1 - LAST_CYCLE);
    struct steps steps = steps_of(&floor);
    if (steps.count < VT_LEAST_STEPS)
        return false;
    double second = pace(&floor, 0.25, 0.5), third = pace(&floor, 0.5, 0.75);
    double fourth = pace(&floor, 0.75, 1);
    /* After a fast start, the few late misses of a cache could pass for a slow leak. */
    struct floor late = floor;
    late.first = moment_at(&floor, 0.5);
    if (steps_of(&late).count < (pace(&floor, 0, 0.25) > 1.5 * pace(&floor, 0.5, 1) ? 8 : 4))
        return false;
    double rising = floor.progress[steps.latest] - floor.progress[floor.first];
    *patience = VT_MAX(2.5 * rising / steps.count, VT_MIN(1.5 * steps.longest_wait, rising / 4));
    return second > 0 && third > 0 && fourth >= LEAST_PACE * second &&
           span_of(&floor) - rising <= *patience;
}

/* A leak may begin late in a site's life. So does the last tooth of a saw, which however only gets
 * back to where the earlier ones were. */
static bool begins_late(struct floor *floor, const int64_t *held) {
    int onset = moment_at(floor, 0.25);
    while (onset < floor->last && floor->at[onset + 1] == floor->at[onset])
        onset++;
    for (int i = floor->first; i <= onset; i++)
        if (held[i] - floor->at[onset] > (floor->at[floor->last] - floor->at[onset]) / 3)
            return false;
    floor->first = onset;
    return true;
}

static bool rises(struct floor *floor, const int64_t *held, double *patience) {
    return is_steady(*floor, patience) || (begins_late(floor, held) && is_steady(*floor, patience));
}

/* Sizes wander, so their floor must at least double, and in many steps. */
static bool gets_larger(const struct floor *bytes, double *patience) {
    return bytes->at[moment_at(bytes, 1 - LAST_CYCLE)] >= 2 * bytes->at[moment_at(bytes, 0.25)] &&
           steps_of(bytes).count >= 2 * VT_LEAST_STEPS && is_steady(*bytes, patience);
}

/* Finds the part that follows the line of the settled pace. A warm-up comes to that line from
 * below, and the last cycle's temporaries leave it upward. */
static void find_steady_part(const struct floor *floor, struct vt_rise *rise) {
    double middle = pace(floor, 0.3, 0.6), late = pace(floor, 0.7, 1 - LAST_CYCLE);
    double warm = late > 0 && middle > 1.5 * late ? 0.7 : 0.3;
    double slope = pace(floor, warm, 1 - LAST_CYCLE), above[VT_POINTS] = {0};
    double slack = 1.5 * (double)steps_of(floor).usual + 0.02 * slope * span_of(floor);
    for (int i = floor->first; i <= floor->last; i++)
        above[i] = (double)floor->at[i] - slope * floor->progress[i];
    double highest = -INFINITY, lowest = INFINITY;
    for (int i = floor->first; i <= moment_at(floor, warm); i++)
        highest = VT_MAX(highest, above[i]);
    for (int i = moment_at(floor, 1 - 2 * LAST_CYCLE); i <= floor->last; i++)
        lowest = VT_MIN(lowest, above[i]);
    for (rise->from = floor->first; above[rise->from] < highest - slack;)
        rise->from++;
    for (rise->to = floor->last; floor->dips && above[rise->to] > lowest + slack;)
        rise->to--;
}

bool vt_floor_rises(struct vt_life life, struct vt_rise *rise) {
    if (life.last - life.first < VT_LEAST_STEPS)
        return false;
    const struct vt_series *series = life.series;
    struct floor bytes = floor_of(life, series->bytes, series->low);
    struct floor blocks = floor_of(life, series->blocks, series->low_blocks);
    /* Counts are the better evidence, for they do not move with the sizes of batches and entries.
     * Bytes decide only where the count stands still. */
    bool more = rises(&blocks, series->blocks, &rise->patience);
    bool level = blocks.at[moment_at(&blocks, 0.25)] == blocks.at[moment_at(&blocks, 0.9)];
    if (more)
        bytes.first = VT_MIN(blocks.first, bytes.last);
    else if (!level || !gets_larger(&bytes, &rise->patience))
        return false;
    rise->onset = bytes.first;
    find_steady_part(&bytes, rise);
    rise->bytes = bytes.at[rise->to] - bytes.at[rise->from];
    rise->blocks = more ? VT_MAX(blocks.at[rise->to] - blocks.at[rise->from], 1) : 0;
    return rise->bytes > 0;
}
