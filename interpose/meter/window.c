/* The meter's arithmetic.
 *
 * A reading's excess is the meter's figure less the sum of all sites at that moment. Counted blocks
 * are in both terms, so they cancel, and a window charges the rise of the excess. In MiB:
 *
 *                          meter   sites   excess
 *   before cuModuleLoad      410     400       10    which is `unexplained`
 *   after it                 418     400       18    so the module is charged 18 - 10 = 8
 *
 * That is exact if no other call was under way. Now let another thread allocate 100 MiB during the
 * second reading. Its block may be in either term, in both or in neither, so the reading has a
 * doubt of 104: the block, and a page at either end. Say that the driver has made the block, and
 * that its hook has not booked it yet:
 *
 *   after it                 518     400      118    at least 118 - 104 - 10 = 4 are the module's,
 *                                                    and at most 118 + 104 - 10 = 212
 *
 * The module is charged the 4 that are surely its own, as an estimate, and its charge is pending:
 * it may want 208 more. The next clean reading finds a drift, which is the excess less
 * `unexplained`:
 *
 *   later                    518     504       14    so the drift is 14 - 10 = 4
 *
 * The pending charge takes that, and comes to 8. With nothing pending, a drift goes to
 * `unexplained`. A window that is skipped, or gets no answer, charges nothing and leaves a gap. */
#include "meter/window.h"

#include "base/driver.h"
#include "ledger/text.h"
#include "meter/budget.h"
#include "meter/charges.h"
#include "meter/gaps.h"
#include "meter/pools.h"
#include "meter/sampler.h"
#include "meter/settle.h"

/* Locked. Settles the reading if it is clean, and commits either way. */
static void use_reading(struct vt_device *device, const struct vt_reading *reading) {
    int64_t excess;
    if (reading->clean && vt_has_process_meter(device) &&
        vt_reading_excess(device, reading, &excess)) {
        vt_settle(device, excess + reading->known - vt_account_known(device->account));
        device->unexplained_at_window = vt_unexplained(device);
    } else {
        vt_commit(device->account);
    }
}

static bool is_affordable(enum vt_window_type type) {
    static const enum vt_share_of_budget shares[] = {[VT_WINDOW_MINOR] = VT_FOR_MINOR_WINDOWS,
                                                     [VT_WINDOW_SMALL] = VT_FOR_SMALL_WINDOWS,
                                                     [VT_WINDOW_LARGE] = VT_FOR_LARGE_WINDOWS};
    return type >= VT_COUNT(shares) || vt_budget_allows(shares[type]);
}

static void read_before(struct vt_window *window) {
    struct vt_device *device = window->device;
    struct vt_reading *before = &window->before;
    vt_reading_take(device, VT_READ_IN_CALL, NULL, before);
    if (!vt_lock())
        return;
    vt_reading_judge(device, before);
    if (!device->has_first && vt_device_meter(device) == VT_METER_UNCHOSEN) {
        device->first = before->usage;
        device->has_first = true;
    }
    use_reading(device, before);
    if (before->clean && vt_has_process_meter(device) && before->usage.process >= 0)
        before->known = vt_account_known(device->account);
    vt_unlock();
}

void vt_window_open(struct vt_window *window, struct vt_device *device, enum vt_window_type type,
                    bool releases) {
    *window =
        (struct vt_window){.type = type, .skipped = !is_affordable(type), .before = VT_NO_READING};
    if (!device || !vt_lock())
        return;
    window->device = device;
    window->alone = !device->under_way;
    vt_device_enter(device, 0);
    window->calls = device->calls;
    device->new_contexts += type >= VT_WINDOW_CONTEXT;
    if (window->skipped && type != VT_WINDOW_MINOR)
        vt_note(VT_NOTE_SLOW_METER, NULL);
    bool ends_gap = releases && window->alone && device->gap.grew && vt_has_process_meter(device);
    bool unasked = releases && vt_pools_unasked(device->account);
    vt_unlock();
    if (window->skipped ? ends_gap && vt_budget_allows(VT_FOR_GAPS) : type != VT_WINDOW_UNSEEN)
        read_before(window);
    else if (unasked)
        vt_pools_update_unasked(device);
}

/* Locked. */
static void leave(struct vt_window *window) {
    window->device->new_contexts -= window->type >= VT_WINDOW_CONTEXT;
    vt_device_leave(window->device, 0);
    window->device = NULL;
}

struct growth {
    bool known, exact;
    bool has_start; /* The reading before the call got an answer. */
    int64_t least, most;
};

/* Locked. */
static struct growth measure(const struct vt_window *window, const struct vt_reading *after) {
    const struct vt_device *device = window->device;
    bool by_process = vt_has_process_meter(device);
    int64_t from, to;
    bool has_start = vt_reading_excess(device, &window->before, &from);
    if (!vt_reading_excess(device, after, &to) || (!has_start && !by_process))
        return (struct growth){0};
    bool overlapped = !window->alone || window->calls != device->calls;
    if (has_start && window->before.clean && after->clean && !overlapped)
        return (struct growth){true, true, true, to - from, to - from};

    int64_t settled = window->type == VT_WINDOW_UNSEEN
                          ? VT_MIN(device->unexplained_at_window, vt_unexplained(device))
                          : vt_unexplained(device);
    if (!has_start)
        from = settled;
    struct growth growth = {.known = true,
                            .has_start = has_start,
                            .most = to - from + window->before.doubt + after->doubt};
    from += window->before.doubt;
    if (has_start && by_process)
        from = VT_MAX(from, settled);
    growth.least = to - after->doubt - from;
    /* No bound is known for what a context that another thread is making has taken so far. */
    if (window->type < VT_WINDOW_CONTEXT && device->new_contexts)
        growth.least = 0;
    return growth;
}

/* Locked. With no NVML, the meter can be read only on the current context's device. */
static bool should_have_answered(const struct vt_window *window) {
    return VT_LOAD(window->device->nvml) && vt_device_meter(window->device) >= VT_METER_DEVICE &&
           !vt_exiting();
}

/* Locked. */
static void leave_gap(const struct vt_window *window, const struct vt_payer *payer) {
    struct vt_device *device = window->device;
    if (vt_exiting() || (window->type == VT_WINDOW_MINOR && !device->gap.minor_windows_count))
        return;
    if (payer->may_shrink && window->type != VT_WINDOW_MINOR) {
        vt_gap_shrank(device);
        vt_doubt(device, payer->object);
    }
    vt_gap_grew(device, &payer->site, payer->context);
}

/* Locked. */
static void refund_drop(struct vt_device *device, const struct vt_payer *payer,
                        struct growth growth) {
    int64_t rest = vt_refund(device, payer->object, -growth.most, false);
    if (payer->shrinks_context && growth.exact)
        rest = vt_refund(device, payer->context, rest, false);
    if (rest > 0)
        device->unsettled = true;
}

/* Locked. */
static void charge(const struct vt_window *window, const struct vt_payer *payer,
                   struct growth growth, const struct vt_reading *after) {
    struct vt_device *device = window->device;
    bool by_process = vt_has_process_meter(device), context = payer->site.kind == VT_CONTEXT;
    if (payer->may_shrink && !growth.exact && by_process)
        vt_doubt(device, payer->object);
    if (payer->may_shrink && growth.most < 0) {
        refund_drop(device, payer, growth);
        return;
    }
    bool pending = !growth.exact && by_process;
    if (growth.least <= 0 && !pending && !context)
        return;
    struct vt_site *site = vt_site(device->account, payer->site);
    if (!site)
        return;

    int64_t bytes = VT_MAX(growth.least, 0);
    device->gap.minor_windows_count |= window->type == VT_WINDOW_MINOR && bytes;
    site->record->calls += !context;
    site->record->detail = VT_MAX(site->record->detail, payer->detail);
    if (growth.known && (!growth.exact || !by_process))
        site->record->flags |= VT_SITE_ESTIMATE;
    if (context && !bytes && !site->record->current) {
        vt_site_set_unmeasured(site, true);
        site->record->detail = VT_MAX(after->usage.device, 0);
    }
    /* A sample may have booked an unseen context as unexplained. */
    if (window->type == VT_WINDOW_UNSEEN && by_process)
        vt_account_set(device->account, VT_UNEXPLAINED,
                       VT_MIN(device->unexplained_at_window, vt_unexplained(device)));
    int64_t wanted = growth.known ? VT_MAX(growth.most - bytes, 0) : INT64_MAX;
    vt_charge(device, &(struct vt_charge){.key = {site, payer->context, payer->object},
                                          .bytes = bytes,
                                          .pending = pending,
                                          .wanted = pending ? wanted : 0,
                                          .soft = payer->soft || !growth.exact});
}

/* Locked. A context needs its site whatever is known. Any other call is charged only if its growth
 * can be told from that of a gap; local memory is taken to dwarf that. */
static void charge_or_leave_gap(const struct vt_window *window, const struct vt_payer *payer,
                                const struct vt_reading *after) {
    struct vt_device *device = window->device;
    struct growth growth = measure(window, after);
    enum vt_kind kind = payer->site.kind;
    if (!growth.known && should_have_answered(window) &&
        (kind != VT_CONTEXT || vt_has_process_meter(device))) {
        leave_gap(window, payer);
        vt_gap_silent(device);
    }
    bool apart = growth.has_start || !device->gap.grew || kind == VT_LOCAL_MEMORY;
    if (kind == VT_CONTEXT || (growth.known && apart))
        charge(window, payer, growth, after);
    else if (growth.known)
        leave_gap(window, payer);
}

void vt_window_charge(struct vt_window *window, const struct vt_payer *payer) {
    struct vt_device *device = window->device;
    struct vt_reading after;
    if (!device)
        return;
    /* Only when a launch has returned is it known to have raised the stack limit, which is large.
     */
    bool reads =
        !window->skipped || (payer->site.kind == VT_LOCAL_MEMORY && !payer->may_shrink &&
                             vt_has_process_meter(device) && vt_budget_allows(VT_FOR_GAPS));
    if (reads)
        vt_reading_take(device, VT_READ_IN_CALL, payer->handle, &after);
    if (!vt_lock())
        return;
    if (reads) {
        vt_reading_judge(device, &after);
        bool was_peak = vt_at_peak(device->account);
        int64_t was_unexplained = vt_unexplained(device);
        vt_meter_choose(device, &after);
        charge_or_leave_gap(window, payer, &after);
        if (was_peak && vt_unexplained(device) < was_unexplained)
            vt_commit_as_peak(device->account);
        use_reading(device, &after);
    } else {
        leave_gap(window, payer);
    }
    leave(window);
    vt_unlock();
    vt_sampler_start(device);
}

void vt_window_refund(struct vt_window *window, const void *object) {
    struct vt_device *device = window->device;
    struct vt_reading after = VT_NO_READING;
    if (!device)
        return;
    if (!window->skipped)
        vt_reading_take(device, VT_READ_IN_CALL, NULL, &after);
    if (!vt_lock())
        return;
    if (!window->skipped)
        vt_reading_judge(device, &after);
    struct growth growth = measure(window, &after);
    if ((!growth.known || device->gap.grew) && !vt_exiting())
        vt_gap_shrank(device);
    /* Where the drop cannot be measured, an object gives back what it was charged. */
    int64_t rest =
        vt_refund(device, object, growth.exact ? VT_MAX(-growth.most, 0) : INT64_MAX, true);
    if (growth.exact && object)
        rest = vt_gap_refund(device, rest);
    /* Bytes that an estimate gave to the wrong object come to light when either of the two ends. */
    if (!window->skipped && (!growth.exact || rest > 0 || !object))
        device->unsettled = true;
    use_reading(device, &after);
    leave(window);
    vt_unlock();
}

void vt_window_close(struct vt_window *window) {
    if (!window->device || !vt_lock())
        return;
    leave(window);
    vt_unlock();
}
