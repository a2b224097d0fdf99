/* The causes of a lack of memory, in the order in which they are tried.
 *
 * A nearly full GPU always has some scraps: a few free bytes in a pool, and the little that the
 * driver or a display holds. They may well exceed a small request, but to reclaim them would only
 * put the failure off. So each is a cause only above some share. */
#include "base/text.h"
#include "diagnose/oom_case.h"
#include "diagnose/remedies.h"
#include "report/allocators.h"

enum { LEAST_UNUSED_SHARE = 20, LEAST_OTHERS_SHARE = 10 };

bool vt_give_cause(json_t *verdict, const char *cause, const char *text, const char *remedy) {
    vt_set(verdict, KEY_cause, json_string(cause));
    vt_set(verdict, KEY_text, vt_json_text(text));
    vt_set(verdict, KEY_remedy, vt_json_text(remedy));
    return true;
}

static const char *name_of(const json_t *pool) {
    const struct vt_allocator_row *row = vt_allocator_row(vt_string(pool, KEY_name));
    return vt_format("%s's %s", row->title, row->pool);
}

static void blame(const struct vt_oom_case *c, const json_t *pool) {
    json_object_set(c->verdict, KEY_allocator, json_object_get(pool, KEY_name));
}

static double figure(const struct vt_oom_case *c, const char *kind) {
    return vt_figure(c->verdict, KEY_figures, kind);
}

static bool is_more_than_scraps(const struct vt_oom_case *c, double unused) {
    return unused > 0 && unused >= (c->in_use + c->unused) / LEAST_UNUSED_SHARE;
}

/* The free bytes of the pool that refused, less those that it kept for other streams and graphs. */
static double usable(const struct vt_oom_case *c) {
    return VT_MIN(vt_real(c->refuser, KEY_unused), c->unused) -
           vt_real(c->refuser, KEY_of_other_streams) - vt_real(c->refuser, KEY_of_graphs);
}

static bool driver_refused(const struct vt_oom_case *c) {
    return !vt_flag(c->refuser, KEY_refused) || vt_known(c->verdict, KEY_segment_bytes);
}

static bool a_piece_fitted(const struct vt_oom_case *c) {
    return c->refuser && vt_real(c->refuser, KEY_largest_free) >= c->request;
}

bool vt_cause_too_large(const struct vt_oom_case *c) {
    double context = VT_MIN(figure(c, "context"), c->overhead);
    if (!c->sized || c->request <= c->total - context)
        return false;
    return vt_give_cause(
        c->verdict, "too_large",
        c->request > c->total
            ? vt_format("The request is larger than the whole GPU, which has %s.",
                        vt_size(c->total))
            : vt_format("The request is larger than the %s that the GPU has beside a context.",
                        vt_size(c->total - context)),
        "No setting can make it fit: check the size that this line works out, or split the work.");
}

static bool pages_are_fragmented(const struct vt_oom_case *c) {
    double rounding = VT_MIN(figure(c, "rounding"), c->overhead);
    if (c->free >= c->need || c->free + rounding < c->need || rounding < c->in_use / 4)
        return false;
    return vt_give_cause(
        c->verdict, "fragmented",
        vt_format("%s was unused, but in pieces of less than 2 MiB, on pages that blocks touch.",
                  vt_size(rounding)),
        "Make fewer and larger allocations, or take them from a pool (cudaMallocAsync).");
}

bool vt_cause_fragmented(const struct vt_oom_case *c) {
    if (!c->sized || !c->refuser)
        return c->sized && pages_are_fragmented(c);
    double unused = usable(c);
    bool enough = unused >= c->request ||
                  (driver_refused(c) && c->free < c->need && unused + c->free >= c->need);
    if (!enough || a_piece_fitted(c) || !is_more_than_scraps(c, unused))
        return false;
    const json_t *largest = json_object_get(c->refuser, KEY_largest_free);
    blame(c, c->refuser);
    json_object_set(c->verdict, KEY_largest_free, (json_t *)largest);
    return vt_give_cause(
        c->verdict, "fragmented",
        vt_format("%s had %s free%s, but %s.", name_of(c->refuser), vt_size(unused),
                  unused < c->request ? ", which is enough with what the GPU had" : "",
                  json_is_integer(largest) ? vt_format("its largest free piece was %s",
                                                       vt_size((double)json_integer_value(largest)))
                                           : "in no one piece"),
        vt_remedy_for_pieces(c->process, vt_string(c->refuser, KEY_name)));
}

static bool give_limit(const struct vt_oom_case *c, const char *whose, const char *name,
                       double bytes, const char *remedy) {
    vt_set(c->verdict, KEY_limit,
           json_pack("{so so}", KEY_name, vt_json_text(name), KEY_bytes,
                     vt_json_known(bytes > 0, (int64_t)bytes)));
    const char *size = bytes > 0 ? vt_format(" at %s", vt_size(bytes)) : "";
    if (bytes >= c->total / 100)
        size = vt_format("%s (%.0f%% of the GPU)", size, 100 * bytes / c->total);
    return vt_give_cause(
        c->verdict, "limit",
        vt_format("The GPU had room, but %s is capped%s by %s.", whose, size, name), remedy);
}

/* A pool that refuses without asking the driver has reached a cap of its own. */
bool vt_cause_limit(const struct vt_oom_case *c) {
    double reserved = vt_real(c->refuser, KEY_in_use) + vt_real(c->refuser, KEY_unused);
    if (!c->sized)
        return false;
    if (!driver_refused(c) && !a_piece_fitted(c) && c->free + usable(c) >= c->need) {
        const char *pool = vt_string(c->refuser, KEY_name);
        struct vt_cap cap = vt_cap_of(c->process, pool, c->total);
        double bytes = vt_known(c->refuser, KEY_limit) ? vt_real(c->refuser, KEY_limit)
                       : cap.is_reserved_at_once       ? reserved
                                                       : cap.bytes;
        /* A pool that is one segment would gain its new bytes at the end of its largest piece. */
        double wanted = reserved + c->need -
                        (cap.is_reserved_at_once ? vt_real(c->refuser, KEY_largest_free) : 0);
        blame(c, c->refuser);
        return give_limit(c, name_of(c->refuser), cap.name, bytes,
                          vt_remedy_for_cap(cap, wanted, c->total));
    }
    if (c->free + figure(c, "pool_cache") < c->need)
        return false;
    if (vt_known(c->verdict, KEY_pool_limit))
        return give_limit(c, "the memory pool", "its maxSize", vt_real(c->verdict, KEY_pool_limit),
                          "Raise maxSize in the properties that cudaMemPoolCreate gets.");
    const char *mps = vt_setting(c->process, "CUDA_MPS_PINNED_DEVICE_MEM_LIMIT");
    return mps && c->free >= c->need &&
           give_limit(c, "this process", vt_format("CUDA_MPS_PINNED_DEVICE_MEM_LIMIT=%s", mps), 0,
                      "Raise that limit.");
}

/* Unused memory that the request could not have: all of it, and its largest part. */
struct caches {
    double sum, bytes;
    const json_t *pool;
    const char *where, *remedy;
};

static void weigh(struct caches *caches, double bytes, const json_t *pool, const char *where,
                  const char *remedy) {
    caches->sum += bytes;
    if (bytes > caches->bytes)
        *caches = (struct caches){caches->sum, bytes, pool, where, remedy};
}

static void weigh_pool(struct caches *caches, const struct vt_oom_case *c, const json_t *pool) {
    const char *name = vt_string(pool, KEY_name), *whose = name_of(pool);
    double graphs = vt_real(pool, KEY_of_graphs), streams = vt_real(pool, KEY_of_other_streams);
    double rest = VT_MIN(vt_real(pool, KEY_unused), c->unused) - graphs - streams;
    weigh(caches, graphs, pool, vt_format("%s, kept for captured graphs", whose),
          VT_SHARE_GRAPH_POOLS ", or delete graphs that are done with.");
    weigh(caches, streams, pool, vt_format("%s, kept for other streams", whose),
          vt_format("Live blocks pin it there. %s", vt_remedy_for_pieces(c->process, name)));
    if (pool != c->refuser) {
        bool in_whole_segments = !vt_known(pool, KEY_in_empty_segments) ||
                                 c->free + vt_real(pool, KEY_in_empty_segments) >= c->need;
        weigh(caches, rest, pool, whose, vt_remedy_for_cache(c->process, name, in_whole_segments));
    } else if (a_piece_fitted(c) && vt_remedy_for_private_pools(name)) {
        weigh(caches, rest, pool, vt_format("a private part of %s", whose),
              vt_remedy_for_private_pools(name));
    }
}

bool vt_cause_cached(const struct vt_oom_case *c) {
    struct caches caches = {0};
    weigh(&caches, figure(c, "pool_cache"), NULL, "a stream-ordered pool",
          "Synchronize and call cudaMemPoolTrimTo first, or lower the pool's release threshold.");
    VT_EACH(pool, c->verdict, KEY_pools)
        weigh_pool(&caches, c, pool);
    bool decisive = c->sized ? c->free < c->need && c->free + caches.sum >= c->need
                             : caches.sum >= VT_MAX(c->free, c->total / LEAST_OTHERS_SHARE);
    if (!decisive || !is_more_than_scraps(c, caches.sum))
        return false;
    if (caches.pool)
        blame(c, caches.pool);
    return vt_give_cause(c->verdict, "cached",
                         vt_format("There was room enough, but %s lay unused in %s.",
                                   vt_size(caches.bytes), caches.where),
                         caches.remedy);
}

static bool had_room(const struct vt_oom_case *c) {
    return c->free >= (c->sized ? c->need : c->total / 2);
}

bool vt_cause_neighbours(const struct vt_oom_case *c) {
    bool decisive = c->sized ? c->free + c->others >= c->need : c->others >= c->in_use;
    if (had_room(c) || !decisive || c->others <= 0 ||
        c->others < VT_MIN(c->total / LEAST_OTHERS_SHARE, c->in_use))
        return false;
    bool managed = figure(c, "managed") >= c->others / 2;
    if (managed) /* what is not in the footprint may as well be this process's managed memory */
        return false;
    return vt_give_cause(
        c->verdict, "neighbours",
        vt_format("Other processes held %s of the GPU%s.", vt_size(c->others),
                  c->sized ? ", and without them the request would have fitted" : ""),
        "nvidia-smi lists them, and `vramtrack gpus --pick SIZE` finds a GPU with room.");
}

static const char *remedy_for_held_over(const struct vt_oom_case *c) {
    if (vt_flag(c->verdict, KEY_in_handler))
        return "Retry after the `except` block has ended: until then the exception's traceback "
               "keeps the failed attempt's variables.";
    return "Free what the failed attempt made before the next one. In Python, an exception that "
           "is kept also keeps that attempt's variables.";
}

bool vt_cause_full(const struct vt_oom_case *c) {
    if (had_room(c))
        return false;
    const char *text = vt_format("Live blocks held %s, and left no room", vt_size(c->in_use));
    if (c->overhead > c->in_use)
        text = vt_format(
            "Live blocks held %s, and the context, code and the like %s. That left no room",
            vt_size(c->in_use), vt_size(c->overhead));
    double lacking = c->request - c->free - VT_MAX(usable(c), 0);
    if (c->sized && lacking > 0)
        text = vt_format("%s: %s was lacking", text, vt_size(lacking));
    double held_over = 0;
    VT_EACH(part, c->verdict, KEY_held_over)
        held_over += vt_real(part, KEY_bytes);
    return vt_give_cause(c->verdict, "full", vt_format("%s.", text),
                         held_over > 0 && held_over >= lacking ? remedy_for_held_over(c) : NULL);
}
