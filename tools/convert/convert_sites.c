/* Sites and failures, with their stacks. */
#include "convert/conversion.h"
#include "convert/frame_json.h"
#include "convert/training.h"
#include "frames/headline.h"
#include "frames/origin.h"
#include "report/model.h"

static json_t *frame_index(struct vt_conversion *conversion, struct vt_frame *frame) {
    if (!frame->index) {
        json_t *json = vt_frame_json(vt_private_of(conversion->ledger), frame);
        vt_list_module(conversion->process, frame);
        char *key = vt_checked(json_dumps(json, JSON_COMPACT));
        frame->index = (int)vt_int(conversion->frame_indexes, key);
        if (!frame->index) {
            vt_append(conversion->process, KEY_frames, json_incref(json));
            frame->index = (int)vt_length(conversion->process, KEY_frames);
            vt_set(conversion->frame_indexes, key, json_integer(frame->index));
        }
        free(key);
        json_decref(json);
    }
    return json_integer(frame->index - 1);
}

/* Adds the stack and its headline to a site or failure, and returns the owner's name. */
static const char *add_stack(struct vt_conversion *conversion, json_t *json, vt_ref ref) {
    struct vt_stack stack = vt_stack(&conversion->frames, ref);
    struct vt_headline headline = vt_headline(stack);
    vt_set(json, KEY_headline,
           headline.frame ? frame_index(conversion, headline.frame) : json_null());
    vt_set(json, KEY_entry, vt_json_text(headline.entry));
    if (headline.backward)
        vt_set(json, KEY_backward, json_true());
    if (stack.flags & VT_STACK_CUT)
        vt_set(json, KEY_stack_cut, json_true());
    vt_set(json, KEY_stack, json_array());
    for (size_t i = 0; i < stack.count; i++)
        vt_append(json, KEY_stack, frame_index(conversion, stack.frames[i]));
    struct vt_stack forward = vt_convert_place_in_model(conversion, json, ref, stack);
    if (forward.count)
        vt_set(json, KEY_forward, json_array());
    for (size_t i = 0; i < forward.count; i++)
        vt_append(json, KEY_forward, frame_index(conversion, forward.frames[i]));
    return !ref ? "driver" : vt_or(headline.owner, vt_string(conversion->process, KEY_program));
}

/* A cache or a leak grows while the program works, to the end. A buffer that is filled in a loop at
 * the start does not, unless the program never does anything else, and never frees it. */
static bool only_grows(const struct vt_site_record *site, const struct vt_ledger_header *header) {
    if (site->calls < 16 || (site->flags & VT_SITE_REGREW) || !vt_kind_asked(site->kind))
        return false;
    bool to_the_end = site->last_work >= header->work - header->work / 4;
    return to_the_end && (site->rounds >= 8 || (!site->frees && header->complete && !header->work));
}

static void add_sizes(json_t *json, const struct vt_site_record *site,
                      const struct vt_account_record *account,
                      const struct vt_ledger_header *header) {
    bool known = site->total || !(site->flags & VT_SITE_UNMEASURED);
    int64_t at_max = vt_share_at(site->at_max, account->max_stamp[site->kind], site->current);
    int64_t at_peak = vt_share_at(site->at_peak, account->peak_stamp, site->current);
    /* The host has no footprint, and a tensor arrives only after the segment that makes the peak.
     */
    if (account->ordinal == VT_HOST || site->kind == VT_TENSORS)
        at_peak = at_max;
    vt_set(json, KEY_calls, json_integer((json_int_t)site->calls));
    vt_set(json, KEY_current, vt_json_known(known, site->current));
    vt_set(json, KEY_peak, vt_json_known(known, site->peak));
    vt_set(json, KEY_at_peak, vt_json_known(known, at_peak));
    vt_set(json, KEY_total, vt_json_known(known, site->total));
    vt_set(json, KEY_leaked,
           vt_json_known(header->complete && !header->stopped,
                         vt_kind_asked(site->kind) ? site->current + site->taken_back : 0));
    vt_set(json, KEY_at_max, vt_json_known(known, at_max));
    vt_set(json, KEY_largest, vt_json_known(known, site->largest));
    if (vt_oom_stamp(header)) {
        vt_set(
            json, KEY_at_oom,
            vt_json_known(known, vt_share_at(site->at_oom, vt_oom_stamp(header), site->current)));
        vt_set(json, KEY_at_last_oom,
               vt_json_known(
                   known, vt_share_at(site->at_last_oom, header->last_oom_stamp, site->current)));
    }
    if (!known && site->detail)
        vt_set(json, KEY_at_most, json_integer(site->detail));
    vt_set(json, KEY_estimate,
           json_boolean(known && (site->flags & (VT_SITE_ESTIMATE | VT_SITE_UNMEASURED))));
}

void vt_convert_one_site(struct vt_conversion *conversion, const struct vt_site_record *site) {
    const struct vt_ledger *ledger = conversion->ledger;
    json_t *json = json_pack("{so ss so sn}", KEY_device, vt_ordinal_json(ledger, site->account),
                             KEY_kind, vt_kind_name(site->kind), KEY_api,
                             vt_json_text(vt_ledger_text(ledger, site->api)), KEY_owner);
    add_sizes(json, site, vt_ledger_at(ledger, site->account, VT_RECORD_ACCOUNT), ledger->header);
    if (site->kernel)
        vt_set(json, KEY_kernel, vt_json_text(vt_demangle(vt_ledger_text(ledger, site->kernel))));
    if (site->kind == VT_LOCAL_MEMORY && site->detail)
        vt_set(json, KEY_per_thread, json_integer(site->detail));
    if (site->kind == VT_CONTEXT) {
        vt_set(json, KEY_used, json_boolean(site->flags & VT_SITE_USED));
        vt_set(json, KEY_creation_seen, json_boolean(!(site->flags & VT_SITE_UNSEEN)));
    }
    if (only_grows(site, ledger->header))
        vt_set(json, KEY_only_grows, json_true());
    const char *owner = add_stack(conversion, json, site->stack);
    const struct vt_module_record *image = vt_ledger_at(ledger, site->owner, VT_RECORD_MODULE);
    if (image) {
        const char *path = vt_ledger_text(ledger, image->path);
        bool program = image->flags & VT_MODULE_PROGRAM;
        owner = program ? vt_string(conversion->process, KEY_program) : vt_module_name(path);
        vt_set(json, KEY_library, vt_json_text(program ? owner : vt_library_name(path)));
    }
    vt_set(json, KEY_owner, vt_json_text(owner));
    vt_convert_traits(conversion, json, site);
    vt_append(conversion->process, KEY_sites, json);
}

void vt_convert_failures(struct vt_conversion *conversion) {
    const struct vt_ledger *ledger = conversion->ledger;
    VT_EACH_RECORD(ledger, failure, VT_RECORD_FAILURE, failure) {
        json_t *json =
            json_pack("{so si so sI so so sb}", KEY_api,
                      vt_json_text(vt_or(vt_ledger_text(ledger, failure->api), "?")), KEY_error,
                      failure->error, KEY_bytes, vt_json_known(failure->bytes >= 0, failure->bytes),
                      KEY_count, (json_int_t)failure->count, KEY_device,
                      vt_ordinal_json(ledger, failure->account), KEY_free,
                      vt_json_known(failure->free >= 0, failure->free), KEY_first_oom,
                      failure->first_oom != 0);
        vt_set(json, KEY_owner, vt_json_text(add_stack(conversion, json, failure->stack)));
        vt_append(conversion->process, KEY_failures, json);
    }
}
