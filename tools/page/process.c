#include "page/process.h"

#include <utlist.h>

#include "report/account.h"
#include "report/names.h"
#include "report/place.h"

enum { WHERE_WIDTH = 100 };

static json_t *index_of(const json_t *process, const json_t *site, const json_t *frame) {
    const json_t *frames = json_object_get(process, KEY_frames);
    VT_EACH(index, site, vt_length(site, KEY_forward) ? KEY_forward : KEY_stack)
        if (json_array_get(frames, (size_t)json_integer_value(index)) == frame)
            return json_incref(index);
    return json_null();
}

static json_t *row_json(const json_t *process, const json_t *site) {
    struct vt_naming naming = vt_naming_of(process, site);
    const char *where = vt_naming_text(naming, NULL, WHERE_WIDTH);
    return json_pack("{so ss ss so sb sb}", KEY_where, vt_json_text(where), KEY_line,
                     vt_basename(vt_frame_line(naming.frame)), KEY_owner,
                     vt_shown_owner(process, site), KEY_frame,
                     index_of(process, site, naming.frame), KEY_pool, vt_pool_name(site) != NULL,
                     KEY_operators, naming.has_operators && !naming.label);
}

static void add_rows(json_t *data, const json_t *process) {
    json_t *indexes = json_object();
    VT_EACH(site, process, KEY_sites) {
        struct vt_kept mark = vt_keep_mark();
        const char *key = vt_row_key(process, site, VT_BY_SITE);
        if (!vt_known(indexes, key)) {
            json_object_set_new_nocheck(indexes, key,
                                        json_integer((json_int_t)vt_length(data, KEY_rows)));
            vt_append(data, KEY_rows, row_json(process, site));
        }
        vt_append(data, KEY_row_of, json_integer(vt_int(indexes, key)));
        vt_append(data, KEY_operators, vt_json_text(vt_shown_operator(site)));
        vt_keep_release(mark);
    }
    json_decref(indexes);
}

static json_t *size_json(double bytes) {
    return isnan(bytes) ? json_null() : json_integer((json_int_t)VT_MAX(VT_MIN(bytes, 9e18), 0));
}

static json_t *account_json(const json_t *process, const json_t *device) {
    struct vt_member member = {.process = process, .device = device};
    struct vt_group group = {.members = &member, .count = 1};
    json_t *account = json_pack("{ss s[] so}", KEY_blocks, vt_blocks_word(&group), KEY_pools,
                                KEY_categories, vt_categories(&group));
    const struct vt_pool *pool;
    DL_FOREACH(vt_pools(&group), pool)
        vt_append(account, KEY_pools,
                  json_pack("{ss ss ss so so ss? ss? ss?}", KEY_name, pool->words->name, KEY_title,
                            pool->words->title, KEY_blocks, pool->words->blocks, KEY_reserved,
                            size_json(pool->reserved), KEY_peak, size_json(pool->peak),
                            KEY_reserved_figure, pool->words->reserved_figure, KEY_in_use_figure,
                            pool->words->in_use_figure, KEY_remark,
                            vt_unseen_pool_text(&group, pool)));
    return account;
}

json_t *vt_page_process(const json_t *process) {
    json_t *names = json_object(), *accounts = json_object();
    json_t *data = json_pack("{s[] s[] s[] so so}", KEY_rows, KEY_row_of, KEY_operators, KEY_names,
                             names, KEY_accounts, accounts);
    add_rows(data, process);
    VT_EACH(frame, process, KEY_frames) {
        const char *name = vt_readable_frame(frame);
        if (vt_known(frame, KEY_function) && !vt_is(frame, KEY_function, name))
            vt_set(names, vt_format("%zu", frame_index), vt_json_text(name));
    }
    vt_set(accounts, KEY_host, account_json(process, NULL));
    VT_EACH(device, process, KEY_devices)
        vt_set(accounts, vt_format("%lld", (long long)vt_int(device, KEY_ordinal)),
               account_json(process, device));
    return data;
}
