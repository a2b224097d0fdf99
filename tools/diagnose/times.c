#include "diagnose/times.h"

#include <math.h>

#include "base/text.h"
#include "report/timeline.h"

/* Where one process has the instant, the others are taken at the same time of day. */
struct search {
    const json_t *report;
    struct vt_time *time;
    bool *found; /* for each process */
    double origin;
};

static const json_t *history_of(const json_t *process) {
    return json_object_get(process, KEY_history);
}

static double start_of(const struct search *search, const json_t *process) {
    return vt_real(vt_timeline(process), KEY_start_us) - search->origin;
}

static double moment_us(const json_t *process, const char *edge, int64_t moment) {
    return (double)vt_cell(history_of(process), edge, (size_t)moment);
}

static double end_of(const struct search *search, const json_t *process) {
    return start_of(search, process) + vt_real(vt_timeline(process), KEY_duration_us);
}

/* Returns the moment nearest to a time, and in `shown` the nearest time that it stands for. */
static int64_t moment_near(const struct search *search, const json_t *process, double us,
                           double *shown) {
    double start = start_of(search, process);
    int64_t count = (int64_t)vt_length(history_of(process), KEY_from_us), best = -1;
    *shown = us;
    if (us < start || (us > end_of(search, process) && !vt_flag(process, KEY_running)))
        return -1;
    for (int64_t i = 0; i < count; i++) {
        double from = start + moment_us(process, KEY_from_us, i);
        double until = i + 1 < count ? start + moment_us(process, KEY_until_us, i) : INFINITY;
        double nearest = VT_MAX(VT_MIN(us, until), from);
        if (best < 0 || fabs(nearest - us) <= fabs(*shown - us)) {
            best = i;
            *shown = nearest;
        }
    }
    return best;
}

/* Gives every process that lacks the instant its moment at `time->us`, and returns the time that is
 * furthest from the one asked for. */
static double place_the_others(const struct search *search) {
    double us = search->time->us, furthest = us, shown;
    VT_EACH(process, search->report, KEY_processes) {
        if (search->found[process_index])
            continue;
        search->time->whens[process_index].moment = moment_near(search, process, us, &shown);
        furthest = fabs(shown - us) > fabs(furthest - us) ? shown : furthest;
    }
    return furthest;
}

static bool have_histories(const struct search *search, const char *word) {
    VT_EACH(process, search->report, KEY_processes)
        if (!search->found[process_index] && vt_length(process, KEY_sites) && !history_of(process))
            return vt_error("the report does not say what pid %lld held at \"%s\": it is from an "
                            "earlier release, or had too many sites; \"end\" works with any report",
                            (long long)vt_int(process, KEY_pid), word);
    return true;
}

static void find_end(const struct search *search) {
    VT_EACH(process, search->report, KEY_processes)
        search->time->whens[process_index] = (struct vt_when){KEY_current, KEY_current, 0};
    search->time->us = INFINITY;
    search->time->text = "the end";
}

static double failure_us(const json_t *process, const json_t *failure) {
    double us = 0;
    VT_EACH(row, vt_timeline(process), KEY_failures) {
        for (size_t i = 0; i < vt_length(row, KEY_start_us); i++) {
            struct vt_mark_entry mark = vt_mark_at(process, KEY_failures, row, i);
            if (mark.subject == failure && (!us || vt_flag(failure, KEY_fatal)))
                us = (double)mark.start;
        }
    }
    return us;
}

/* It is the lack of memory that ended a process, or else its first. */
static bool find_oom(const struct search *search) {
    bool any = false;
    VT_EACH(process, search->report, KEY_processes) {
        const json_t *chosen = NULL;
        VT_EACH(failure, process, KEY_failures)
            if (vt_flag(failure, KEY_fatal) || (!chosen && vt_flag(failure, KEY_first_oom)))
                chosen = failure;
        if (!chosen)
            continue;
        search->found[process_index] = true;
        search->time->whens[process_index] =
            vt_flag(chosen, KEY_fatal) ? (struct vt_when){KEY_at_last_oom, KEY_last_oom, 0}
                                       : (struct vt_when){KEY_at_oom, KEY_oom, 0};
        double us = start_of(search, process) + failure_us(process, chosen);
        search->time->us = any ? VT_MIN(search->time->us, us) : us;
        any = true;
    }
    search->time->text = "the lack of memory";
    return any || vt_error("no process in the report ran out of memory");
}

/* Returns false unless the whole word is a number with a unit of time, or a bare one of seconds. */
static bool parse_time(const char *word, double *us) {
    static const struct {
        const char *name;
        double us;
    } units[] = {{"", 1e6},  {"s", 1e6},   {"us", 1},   {"ms", 1e3},
                 {"m", 6e7}, {"min", 6e7}, {"h", 3.6e9}};
    char *unit;
    double number = strtod(word, &unit);
    if (unit == word || unit != word + strspn(word, "0123456789."))
        return false;
    for (size_t i = 0; i < VT_COUNT(units); i++) {
        if (vt_equal(unit + (*unit == ' '), units[i].name)) {
            *us = number * units[i].us;
            return true;
        }
    }
    return false;
}

static bool find_seconds(const struct search *search, const char *word) {
    double end = 0;
    VT_EACH(process, search->report, KEY_processes)
        end = VT_MAX(end, end_of(search, process));
    if (!have_histories(search, word))
        return false;
    if (search->time->us > end)
        return vt_error("%s is after the end of the run, which lasted %s", word, vt_duration(end));
    const char *asked = vt_duration(search->time->us);
    const char *shown = vt_duration(place_the_others(search));
    search->time->text =
        vt_equal(asked, shown) ? asked : vt_format("%s (the nearest to %s)", shown, asked);
    return true;
}

static const json_t *named(const json_t *object, const char *name) {
    VT_EACH(phase, object, KEY_phases)
        if (vt_is(phase, KEY_name, name))
            return phase;
    return NULL;
}

static bool has_phase(const json_t *report, const char *name) {
    VT_EACH(process, report, KEY_processes)
        if (named(process, name))
            return true;
    return false;
}

static bool find_phase(const struct search *search, const char *name, const char *part) {
    bool any = false;
    VT_EACH(process, search->report, KEY_processes) {
        const json_t *bookmark = named(history_of(process), name);
        if (!named(process, name) || !history_of(process))
            continue;
        if (!bookmark)
            return vt_error("only the first 16 phases can be named, and \"%s\" came later or lay "
                            "too deep; give a time such as 12.5s",
                            name);
        if (!vt_known(bookmark, part))
            return vt_error(
                "the end of phase \"%s\" was not kept: it had not ended, or it ran more "
                "than 16 times",
                name);
        int64_t moment = search->time->whens[process_index].moment = vt_int(bookmark, part);
        double us = start_of(search, process) + moment_us(process, KEY_from_us, moment);
        search->time->us = any ? VT_MAX(search->time->us, us) : us;
        search->found[process_index] = any = true;
    }
    search->time->text = vt_format("the %s of phase %s", part, vt_shorten(name, 40));
    return true;
}

static bool complain(const json_t *report, const char *word) {
    const char *names = NULL;
    VT_EACH(process, report, KEY_processes) {
        if (names)
            break;
        VT_EACH(phase, process, KEY_phases)
            if (phase_index < 8)
                names = vt_format("%s%s%s", vt_or(names, ""), names ? ", " : "",
                                  vt_shorten(vt_string(phase, KEY_name), 24));
    }
    return vt_error("\"%s\" is no time: give one such as 12.5s, end, oom, or a phase's name (%s)",
                    word, vt_or(names, "this report has none"));
}

bool vt_find_time(const json_t *report, const char *word, bool as_start, struct vt_time *time) {
    size_t count = vt_length(report, KEY_processes);
    *time = (struct vt_time){.whens = vt_keep(count * sizeof *time->whens)};
    struct search search = {report, time, vt_keep(count * sizeof(bool)), INFINITY};
    VT_EACH(process, report, KEY_processes)
        if (vt_timeline(process))
            search.origin = VT_MIN(search.origin, vt_real(vt_timeline(process), KEY_start_us));
    const char *colon = strrchr(word, ':'), *part = colon ? colon + 1 : NULL;
    bool has_part = vt_equal(part, "start") || vt_equal(part, "peak") || vt_equal(part, "end");
    const char *name = has_part ? vt_format("%.*s", (int)(colon - word), word) : word;
    bool found;
    if (vt_equal(word, "end")) {
        find_end(&search);
        return true;
    }
    if (vt_equal(word, "oom"))
        found = find_oom(&search);
    else if (has_phase(report, word))
        found = find_phase(&search, word, as_start ? "start" : "peak");
    else if (has_phase(report, name))
        found = find_phase(&search, name, part);
    else
        return parse_time(word, &time->us) ? find_seconds(&search, word) : complain(report, word);
    if (!found || !have_histories(&search, word))
        return false;
    (void)place_the_others(&search);
    return true;
}
