#include "meter/window.h"

#include "ledger/text.h"
#include "meter/charges.h"
#include "meter/sampler.h"

/* Minor windows may use this much of the time for readings. */
enum { MINOR_PERCENT = 20 };

static bool by_process(const struct vt_device *device) {
    return vt_device_meter(device) == VT_METER_PROCESS;
}

static int64_t unexplained(const struct vt_device *device) {
    return device->account->record->current[VT_UNEXPLAINED];
}

/* Settles the reading if it is clean, and commits either way. */
static void use_reading(struct vt_device *device, const struct vt_reading *reading) {
    int64_t excess;
    if (reading->clean && by_process(device) && vt_reading_excess(device, reading, &excess)) {
        vt_settle(device, excess + reading->known - vt_account_known(device->account));
        device->unexplained_at_window = unexplained(device);
    } else {
        vt_commit(device->account);
    }
}

void vt_window_open(struct vt_window *window, struct vt_device *device, enum vt_window_type type) {
    *window = (struct vt_window){.type = type, .before.usage = {.process = -1, .device = -1}};
    window->skipped = type <= VT_WINDOW_SMALL &&
                      !vt_meter_affordable(type == VT_WINDOW_MINOR ? MINOR_PERCENT : 100);
    if (!device || !vt_lock())
        return;
    window->device = device;
    window->alone = !device->busy;
    vt_device_enter(device, 0);
    window->calls = device->calls;
    device->new_contexts += type >= VT_WINDOW_CONTEXT;
    if (window->skipped && type == VT_WINDOW_SMALL)
        vt_note(VT_NOTE_SLOW_METER, NULL);
    vt_unlock();

    struct vt_reading *before = &window->before;
    if (window->skipped || type == VT_WINDOW_UNSEEN ||
        !vt_read_and_lock(device, VT_READ_IN_CALL, NULL, before))
        return;
    if (!device->has_first && vt_device_meter(device) == VT_METER_UNCHOSEN) {
        device->first = before->usage;
        device->has_first = true;
    }
    use_reading(device, before);
    if (before->clean && by_process(device) && before->usage.process >= 0)
        before->known = vt_account_known(device->account);
    vt_unlock();
}

static bool overlapped(const struct vt_window *window) {
    return !window->alone || window->calls != window->device->calls;
}

static void leave_and_unlock(struct vt_window *window) {
    window->device->new_contexts -= window->type >= VT_WINDOW_CONTEXT;
    vt_device_leave(window->device, 0);
    window->device = NULL;
    vt_unlock();
}

struct growth {
    bool known, exact;
    int64_t least, most;
};

static struct growth measure(const struct vt_window *window, const struct vt_reading *after) {
    const struct vt_device *device = window->device;
    int64_t from, to;
    bool has_from = vt_reading_excess(device, &window->before, &from);
    if (!vt_reading_excess(device, after, &to) || (!has_from && !by_process(device)))
        return (struct growth){0};
    if (has_from && window->before.clean && after->clean && !overlapped(window))
        return (struct growth){true, true, to - from, to - from};

    int64_t settled = window->type == VT_WINDOW_UNSEEN
                          ? VT_MIN(device->unexplained_at_window, unexplained(device))
                          : unexplained(device);
    if (!has_from)
        from = settled;
    struct growth growth = {.known = true, .most = to - from + window->before.doubt + after->doubt};
    from += window->before.doubt;
    if (has_from && by_process(device))
        from = VT_MAX(from, settled);
    growth.least = to - after->doubt - from;
    if (window->type < VT_WINDOW_CONTEXT && device->new_contexts)
        growth.least = 0;
    return growth;
}

static void charge(const struct vt_window *window, const struct vt_claim *claim,
                   const struct vt_reading *after) {
    struct vt_device *device = window->device;
    struct growth growth = measure(window, after);
    bool context = claim->site.kind == VT_CONTEXT;
    if (claim->may_shrink && !growth.exact && by_process(device))
        vt_doubt(device, claim->object);
    if (claim->may_shrink && growth.most < 0) {
        int64_t rest = vt_refund(device, claim->object, -growth.most, false);
        if (claim->shrinks_context && growth.exact)
            rest = vt_refund(device, claim->context, rest, false);
        if (rest > 0)
            device->unsettled = true;
        return;
    }
    bool pending = !growth.exact && by_process(device);
    if (growth.least <= 0 && !pending && !context)
        return;
    struct vt_site *site = vt_site(device->account, claim->site);
    if (!site)
        return;

    int64_t bytes = VT_MAX(growth.least, 0);
    site->record->calls += !context;
    site->record->detail = VT_MAX(site->record->detail, claim->detail);
    if (growth.known && (!growth.exact || !by_process(device)))
        site->record->flags |= VT_SITE_ESTIMATE;
    if (context && !bytes && !site->record->current) {
        vt_site_set_unmeasured(site, true);
        site->record->detail = VT_MAX(after->usage.device, 0);
    }
    /* A sample may have booked an unseen context as unexplained. */
    if (window->type == VT_WINDOW_UNSEEN && by_process(device))
        vt_account_set(device->account, VT_UNEXPLAINED,
                       VT_MIN(device->unexplained_at_window, unexplained(device)));
    vt_charge(device, (struct vt_charge){.site = site,
                                         .context = claim->context,
                                         .object = claim->object,
                                         .bytes = bytes,
                                         .pending = pending,
                                         .wanted = !pending       ? 0
                                                   : growth.known ? VT_MAX(growth.most - bytes, 0)
                                                                  : INT64_MAX,
                                         .soft = claim->soft || !growth.exact});
}

void vt_window_charge(struct vt_window *window, const struct vt_claim *claim) {
    struct vt_device *device = window->device;
    struct vt_reading after;
    if (!device)
        return;
    if (window->skipped && claim->site.kind != VT_LOCAL_MEMORY) {
        vt_window_close(window);
        return;
    }
    if (!vt_read_and_lock(device, VT_READ_IN_CALL, claim->handle, &after))
        return;
    struct vt_account *account = device->account;
    bool was_peak = vt_at_peak(account);
    int64_t was_unexplained = unexplained(device);
    vt_meter_choose(device, &after);
    charge(window, claim, &after);
    if (was_peak && unexplained(device) < was_unexplained)
        vt_commit_as_peak(account);
    use_reading(device, &after);
    leave_and_unlock(window);
    vt_sampler_start(device);
}

void vt_window_refund(struct vt_window *window, const void *object) {
    struct vt_device *device = window->device;
    struct vt_reading after = {.usage = {.process = -1, .device = -1}};
    if (!device)
        return;
    if (window->skipped ? !vt_lock() : !vt_read_and_lock(device, VT_READ_IN_CALL, NULL, &after))
        return;
    struct growth growth = measure(window, &after);
    /* Where the drop cannot be measured, an object gives back what it was charged. */
    int64_t rest =
        vt_refund(device, object, growth.exact ? VT_MAX(-growth.most, 0) : INT64_MAX, true);
    /* Bytes that an estimate gave to the wrong object come to light when either of the two ends. */
    if (!window->skipped && (!growth.exact || rest > 0 || !object))
        device->unsettled = true;
    use_reading(device, &after);
    leave_and_unlock(window);
}

void vt_window_close(struct vt_window *window) {
    if (window->device && vt_lock())
        leave_and_unlock(window);
}
