#include "top/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "diagnose/growth.h"
#include "ledger/live.h"
#include "report/split.h"
#include "top/find.h"

/* Growth is counted over one to two of these. */
enum { PERIOD_SECONDS = 30 };

struct level {
    int64_t current, peak;
};

struct vt_live_site {
    vt_ref ref;
    struct level old, next_old;
    json_t *json; /* NULL until it has held anything */
    struct vt_live_row *row;
};

double vt_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* The header goes first: every record that it counts is then whole. */
static bool copy_ledger(struct vt_watch *watch) {
    const struct vt_ledger_header *header = (const void *)watch->bytes;
    ssize_t got = pread(watch->fd, watch->bytes, sizeof *header, 0);
    size_t size = (size_t)VT_MAX(got, 0);
    if (got >= 0 && !vt_is_ledger(watch->bytes, size))
        return vt_error("%s is not a ledger; `vramtrack report` shows a finished run", watch->path);
    while (got > 0 && size >= sizeof *header && size < VT_MIN(header->used, VT_LEDGER_LIMIT)) {
        got = pread(watch->fd, watch->bytes + size, VT_MIN(header->used, VT_LEDGER_LIMIT) - size,
                    (off_t)size);
        size += (size_t)VT_MAX(got, 0);
    }
    if (got < 0)
        return vt_error("cannot read %s: %s", watch->path, strerror(errno));
    vt_ledger_close(&watch->ledger);
    return vt_ledger_open(&watch->ledger, watch->bytes, size, watch->path);
}

static const struct vt_site_record *record_of(const struct vt_watch *watch, size_t index) {
    return vt_ledger_at(&watch->ledger, watch->sites[index].ref, VT_RECORD_SITE);
}

static bool follow_sites(struct vt_watch *watch) {
    bool first = watch->since == 0, turns = watch->read_at - watch->next_since >= PERIOD_SECONDS;
    size_t count = 0;
    VT_EACH_RECORD(&watch->ledger, site, VT_RECORD_SITE, record) {
        vt_ref ref = (vt_ref)((const char *)record - watch->bytes);
        if (count == watch->site_count) {
            if (!(count & (count - 1)))
                watch->sites = vt_checked(
                    reallocarray(watch->sites, VT_MAX(count * 2, 1), sizeof *watch->sites));
            watch->sites[watch->site_count++] = (struct vt_live_site){.ref = ref};
        }
        struct vt_live_site *site = &watch->sites[count++];
        if (site->ref != ref)
            return false;
        struct level now = {record->current, record->peak};
        if (first || turns) {
            site->old = first ? now : site->next_old;
            site->next_old = now;
        }
    }
    if (first || turns) {
        watch->since = first ? watch->read_at : watch->next_since;
        watch->next_since = watch->read_at;
    }
    return count == watch->site_count;
}

bool vt_watch_read(struct vt_watch *watch) {
    struct vt_kept mark = vt_keep_mark();
    bool ended = !watch->pid || !vt_is_running(watch->pid);
    watch->read_at = vt_seconds();
    bool fine = copy_ledger(watch) &&
                (follow_sites(watch) || vt_error("%s was replaced by another ledger", watch->path));
    if (fine) {
        if (ended || watch->ledger.header->complete)
            watch->pid = 0;
        struct vt_conversion conversion = vt_conversion_begin(&watch->ledger);
        vt_convert_devices(&conversion);
        vt_convert_allocators(&conversion);
        json_decref(watch->now);
        watch->now = vt_conversion_end(&conversion);
    }
    vt_keep_release(mark);
    return fine;
}

/* Returns whether there were new sites. */
static bool name_sites(struct vt_watch *watch) {
    const json_t *process = watch->names.process;
    size_t before = vt_length(process, KEY_sites);
    for (size_t i = 0; i < watch->site_count; i++) {
        if (watch->sites[i].json || !vt_site_is_reported(record_of(watch, i)))
            continue;
        vt_convert_one_site(&watch->names, record_of(watch, i));
        watch->sites[i].json =
            json_array_get(json_object_get(process, KEY_sites), vt_length(process, KEY_sites) - 1);
    }
    return vt_length(process, KEY_sites) > before;
}

static struct vt_live_row *row_for(struct vt_watch *watch, const json_t *site) {
    int device = vt_known(site, KEY_device) ? (int)vt_int(site, KEY_device) : VT_HOST;
    const char *key = vt_format("%d %s %s", device, vt_string(site, KEY_kind),
                                vt_row_key(watch->names.process, site, watch->by));
    struct vt_live_row *row;
    HASH_FIND_STR(watch->rows, key, row);
    if (!row) {
        row = vt_checked(malloc(sizeof *row + strlen(key) + 1));
        *row = (struct vt_live_row){.device = device, .kind = vt_kind_of(site)};
        HASH_ADD_KEYPTR(hh, watch->rows, memcpy(row + 1, key, strlen(key) + 1), strlen(key), row);
    }
    return row;
}

/* A new site may show that a function is a wrapper, which moves the old sites too. */
static void make_rows(struct vt_watch *watch) {
    for (size_t i = 0; i < watch->site_count; i++)
        if (watch->sites[i].json)
            vt_set(watch->sites[i].json, KEY_current, json_integer(record_of(watch, i)->current));
    vt_split_again(watch->names.process);
    for (size_t i = 0; i < watch->site_count; i++) {
        struct vt_kept mark = vt_keep_mark();
        if (watch->sites[i].json)
            watch->sites[i].row = row_for(watch, watch->sites[i].json);
        vt_keep_release(mark);
    }
}

struct vt_row vt_watch_row(const struct vt_watch *watch, const struct vt_live_row *live) {
    struct vt_row row = {.bytes = (double)live->bytes,
                         .kind = vt_kind_name(live->kind),
                         .owner = vt_row_key(watch->names.process, live->site, VT_BY_OWNER),
                         .name = vt_trait_of(live->site, watch->by),
                         .process = watch->names.process,
                         .site = live->site};
    for (size_t i = 0; i < watch->site_count; i++) {
        if (watch->sites[i].row != live)
            continue;
        struct vt_part *part = vt_keep(sizeof *part);
        *part = (struct vt_part){row.process, watch->sites[i].json,
                                 (double)record_of(watch, i)->current, row.parts};
        row.parts = part;
    }
    return row;
}

static void find_growth(const struct vt_watch *watch) {
    struct vt_past *past = vt_past_open(&watch->ledger);
    struct vt_site_pair *pairs = vt_checked(calloc(watch->site_count + 1, sizeof *pairs));
    size_t count = 0;
    for (size_t i = 0; i < watch->site_count; i++)
        if (watch->sites[i].json)
            pairs[count++] = (struct vt_site_pair){record_of(watch, i), watch->sites[i].json};
    if (past)
        vt_find_growth(past, pairs, count);
    free(pairs);
    vt_past_close(past);
}

void vt_watch_gather(struct vt_watch *watch, enum vt_by by) {
    if (name_sites(watch) || by != watch->by) {
        watch->by = by;
        make_rows(watch);
    }
    find_growth(watch);
    for (struct vt_live_row *row = watch->rows; row; row = row->hh.next)
        *row = (struct vt_live_row){.device = row->device, .kind = row->kind, .hh = row->hh};
    for (size_t i = 0; i < watch->site_count; i++) {
        struct vt_live_site *site = &watch->sites[i];
        const struct vt_site_record *record = record_of(watch, i);
        if (!site->row)
            continue;
        struct vt_live_row *row = site->row;
        row->bytes += record->current;
        row->calls += record->calls;
        /* A buffer that comes and goes with each step does not grow: it must pass its own peak. */
        row->growth +=
            VT_MAX(VT_MIN(record->current - site->old.current, record->peak - site->old.peak), 0);
        row->unknown |= (record->flags & VT_SITE_UNMEASURED) && !record->total;
        row->estimate |= (record->flags & (VT_SITE_ESTIMATE | VT_SITE_UNMEASURED)) != 0;
        if (!row->site || record->current > row->largest) {
            row->site = site->json;
            row->largest = record->current;
        }
    }
}

struct vt_watch *vt_watch_open(const char *path, pid_t pid) {
    struct vt_watch *watch = vt_checked(calloc(1, sizeof *watch));
    watch->path = vt_checked(strdup(path));
    watch->pid = pid;
    watch->bytes = mmap(NULL, VT_LEDGER_LIMIT, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    watch->fd = watch->bytes == MAP_FAILED ? -1 : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool opened = watch->fd >= 0 && !fstat(watch->fd, &watch->file);
    if (!opened)
        vt_error("cannot open %s: %s", path, strerror(errno));
    if (!opened || !vt_watch_read(watch)) {
        vt_watch_close(watch);
        return NULL;
    }
    if (!pid && vt_ledger_is_live(&watch->ledger))
        watch->pid = watch->ledger.header->pid;
    watch->names = vt_conversion_begin(&watch->ledger);
    return watch;
}

void vt_watch_close(struct vt_watch *watch) {
    struct vt_live_row *row = watch->rows;
    HASH_CLEAR(hh, watch->rows);
    for (struct vt_live_row *next; row; row = next) {
        next = row->hh.next;
        free(row);
    }
    vt_split_again(watch->names.process);
    json_decref(vt_conversion_end(&watch->names));
    json_decref(watch->now);
    vt_ledger_close(&watch->ledger);
    if (watch->bytes != MAP_FAILED)
        munmap(watch->bytes, VT_LEDGER_LIMIT);
    if (watch->fd >= 0)
        close(watch->fd);
    free(watch->sites);
    free((char *)watch->path);
    free(watch);
}
