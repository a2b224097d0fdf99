#include "export/export.h"

#include <utlist.h>

#include "report/allocators.h"

struct vt_member *vt_members(const json_t *report, int ordinal) {
    struct vt_member *members = NULL;
    VT_EACH(process, report, KEY_processes) {
        const json_t *devices = json_object_get(process, KEY_devices);
        for (size_t i = 0; i <= json_array_size(devices); i++) {
            const json_t *device = json_array_get(devices, i);
            if (ordinal >= 0 && (!device || vt_int(device, KEY_ordinal) != ordinal))
                continue;
            struct vt_member *member = vt_keep(sizeof *member);
            *member = (struct vt_member){.process = process, .device = device};
            DL_APPEND(members, member);
        }
    }
    return members;
}

const json_t *vt_member_figures(const struct vt_member *member, const char *instant) {
    return json_object_get(
        member->device ? member->device : json_object_get(member->process, KEY_host), instant);
}

/* How strong a reason there is to show a member, from the weakest up. */
enum interest { IDLE_GPU, IDLE_HOST, BUSY_HOST, BUSY_GPU, RAN_OUT, DIED_OF_IT };

static enum interest interest_of(const struct vt_member *member, int64_t peak) {
    if (!member->device)
        return peak > 0 ? BUSY_HOST : IDLE_HOST;
    enum interest interest = peak > 0 ? BUSY_GPU : IDLE_GPU;
    VT_EACH(failure, member->process, KEY_failures)
        if (peak > 0 && vt_is_on(failure, member->device) && vt_is_oom(failure))
            interest = VT_MAX(interest, vt_flag(failure, KEY_fatal) ? DIED_OF_IT : RAN_OUT);
    return interest;
}

struct vt_member vt_leading(const json_t *report, int ordinal, bool tensors) {
    struct vt_member best = {0};
    enum interest strongest = IDLE_GPU;
    int64_t highest = 0;
    const struct vt_member *member;
    DL_FOREACH(vt_members(report, ordinal), member) {
        int64_t peak = vt_int(vt_member_figures(member, KEY_max),
                              tensors || !member->device ? KEY_tensors : KEY_footprint);
        enum interest interest = interest_of(member, peak);
        if (!best.process || interest > strongest || (interest == strongest && peak > highest)) {
            best = (struct vt_member){.process = member->process, .device = member->device};
            strongest = interest;
            highest = peak;
        }
    }
    return best;
}

bool vt_has_only_cpu_tensors(const json_t *report, int ordinal) {
    struct vt_member leading = vt_leading(report, ordinal, false);
    return !leading.device && vt_int(vt_member_figures(&leading, KEY_max), KEY_tensors) > 0;
}

int64_t vt_absorb_unexplained(const json_t *site, int64_t bytes, int64_t *unexplained) {
    if (*unexplained >= 0 || vt_kind_of(site) != VT_ROUNDING)
        return bytes;
    int64_t excess = VT_MIN(bytes, -*unexplained);
    *unexplained += excess;
    return bytes - excess;
}

const char *vt_number_text(const json_t *object, const char *key) {
    return vt_known(object, key) ? vt_format("%lld", (long long)vt_int(object, key)) : NULL;
}

const char *vt_device_text(const json_t *device) {
    return device ? vt_format("GPU %lld", (long long)vt_int(device, KEY_ordinal)) : "CPU";
}

const char *vt_frame_text(const json_t *process, const json_t *index) {
    const json_t *frame =
        json_array_get(json_object_get(process, KEY_frames), (size_t)json_integer_value(index));
    const char *where = vt_frame_line(frame);
    if (!*where && vt_known(frame, KEY_function))
        where = vt_or(vt_string(frame, KEY_module), "");
    return *where ? vt_format("%s (%s)", vt_frame_name(frame), where) : vt_frame_name(frame);
}

const char *vt_site_allocator(const json_t *site) {
    return vt_or(vt_allocator_name(site), vt_pool_name(site));
}

struct vt_flame vt_flame_of(const json_t *site) {
    struct vt_flame flame = {0};
    const char **name = flame.names;
    if (vt_pool_name(site)) {
        *name++ = vt_format("[%s's pool]", vt_allocator_row(vt_pool_name(site))->title);
    } else if (vt_length(site, KEY_forward)) {
        flame.stack = json_object_get(site, KEY_forward);
        *name++ = "[backward]";
    } else {
        flame.stack = json_object_get(site, KEY_stack);
    }
    if (vt_string(site, KEY_operator))
        *name++ = vt_format("[operator %s]", vt_string(site, KEY_operator));
    if (vt_string(site, KEY_label))
        *name = vt_format("[label %s]", vt_string(site, KEY_label));
    return flame;
}
