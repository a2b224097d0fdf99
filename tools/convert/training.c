#include "convert/training.h"

#include "report/model.h"
#include "vramtrack/categories.h"

/* Zeros if the stack has none. A forward stack is an earlier record, so a chain of them ends. */
static struct vt_stack_model model_of(const struct vt_ledger *ledger, vt_ref ref) {
    const struct vt_stack_record *stack = vt_ledger_at(ledger, ref, VT_RECORD_STACK);
    struct vt_stack_model model = {0};
    if (stack && (stack->flags & VT_STACK_IN_MODEL) &&
        stack->head.size >= sizeof *stack + stack->count * sizeof(vt_ref) + sizeof model)
        memcpy(&model, &stack->frames[stack->count], sizeof model);
    model.forward = model.forward < ref ? model.forward : 0;
    return model;
}

/* The word that follows `mark` in a function's name, or NULL. */
static const char *word_after(const char *function, const char *mark) {
    const char *word = function ? strstr(function, mark) : NULL;
    if (!word)
        return NULL;
    word += strlen(mark);
    return vt_format("%.*s", (int)strcspn(word, "<>(:,. "), word);
}

/* An operator's class is named for it and for its overload: mul_Tensor, softmax_int. Nothing marks
 * where one ends, but an overload has a capital letter or is one of a few words. */
static const char *without_overload(const char *name) {
    static const char *const overloads[] = {
        "_memory_format", "_dtype_layout", "_dtype", "_device", "_other",
        "_int",           "_dim",          "_out",   "_self",   "_vec",
        "_input",         "_start_step",   "_start", "_low",    "_generator"};
    size_t size = strcspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    if (name[size] && size > 1 && name[size - 1] == '_')
        name = vt_format("%.*s", (int)size - 1, name);
    for (size_t i = 0; i < VT_COUNT(overloads); i++)
        if (vt_ends(name, overloads[i]))
            return vt_format("%.*s", (int)(strlen(name) - strlen(overloads[i])), name);
    return name;
}

/* The outermost operator that the innermost Python frame, or the running node, has called. One that
 * does not pass the dispatcher is known by its Python binding, or by the node's class. */
static const char *operator_of(struct vt_stack stack) {
    const char *dispatched = NULL, *other = NULL;
    for (size_t i = 0; i < stack.count && !stack.frames[i]->python; i++) {
        const char *function = stack.frames[i]->place.function;
        if (vt_starts(function, "torch::autograd::Engine::"))
            break;
        if (vt_starts(function, "at::_ops::"))
            dispatched = without_overload(word_after(function, "at::_ops::"));
        else if (vt_starts(function, "torch::autograd::"))
            other = word_after(function, "THPVariable_")
                        ?: vt_or(word_after(function, "generated::"), other);
    }
    return vt_or(dispatched, other);
}

/* A checkpoint records nodes within a backward pass, on a thread that has none of the user's
 * frames. So the stack of such a node goes on with that of the checkpoint. */
static struct vt_stack forward_stack(struct vt_conversion *conversion, vt_ref ref) {
    enum { MOST_LINKS = 4 };
    struct vt_stack whole = {0};
    for (int link = 0; ref && link < MOST_LINKS; link++) {
        struct vt_stack part = vt_stack(&conversion->frames, ref);
        struct vt_frame **frames = vt_keep((whole.count + part.count) * sizeof(struct vt_frame *));
        for (size_t i = 0; i < whole.count + part.count; i++)
            frames[i] = i < whole.count ? whole.frames[i] : part.frames[i - whole.count];
        whole = (struct vt_stack){.frames = frames, .count = whole.count + part.count};
        ref = model_of(conversion->ledger, ref).forward;
    }
    return whole;
}

struct vt_stack vt_convert_place_in_model(struct vt_conversion *conversion, json_t *json,
                                          vt_ref ref, struct vt_stack stack) {
    static const char *const passes[VT_PASSES] = {NULL, "forward", "backward", "optimizer"};
    const struct vt_ledger *ledger = conversion->ledger;
    struct vt_stack_model model = model_of(ledger, ref);
    const char *layer =
        vt_ledger_text(ledger, model.layer ?: model_of(ledger, model.forward).layer);
    const char *operation = operator_of(stack);
    if (layer)
        vt_set(json, KEY_layer, vt_json_text(layer));
    if (operation)
        vt_set(json, KEY_operator, vt_json_text(operation));
    if (model.pass && model.pass < VT_PASSES)
        vt_set(json, KEY_pass, json_string(passes[model.pass]));
    return forward_stack(conversion, model.forward);
}

static const char *const category_names[VT_CATEGORIES] = {"other",     "parameters",  "gradients",
                                                          "optimizer", "activations", "temporary"};

struct split {
    int64_t bytes[VT_CATEGORIES];
};

/* Shares out `whole`. The ledger of a killed process may be one store short of adding up. */
static struct split split_of(const int64_t *bytes, int64_t whole) {
    struct split split = {{VT_MAX(whole, 0)}};
    for (int i = VT_CATEGORY_OTHER + 1; bytes && i < VT_CATEGORIES; i++) {
        split.bytes[i] = VT_MAX(VT_MIN(bytes[i], split.bytes[VT_CATEGORY_OTHER]), 0);
        split.bytes[VT_CATEGORY_OTHER] -= split.bytes[i];
    }
    return split;
}

static int largest(struct split split) {
    int most = VT_CATEGORY_OTHER;
    for (int i = 0; i < VT_CATEGORIES; i++)
        most = split.bytes[i] > split.bytes[most] ? i : most;
    return most;
}

/* Adds to the object `categories` of `holder`, which it makes if need be, with `other` last. */
static void add_split(json_t *holder, struct split split) {
    if (!vt_known(holder, KEY_categories))
        vt_set(holder, KEY_categories, json_object());
    json_t *categories = json_object_get(holder, KEY_categories);
    for (int i = 1; i <= VT_CATEGORIES; i++) {
        const char *name = category_names[i % VT_CATEGORIES];
        uint64_t sum =
            (uint64_t)vt_int(categories, name) + (uint64_t)split.bytes[i % VT_CATEGORIES];
        vt_set(categories, name, json_integer((json_int_t)sum));
    }
}

/* Returns the site's split at the tensors' peak. */
static struct split convert_site(json_t *json, const struct vt_categories_record *record,
                                 const struct vt_account_record *account) {
    int64_t share = vt_int(json, KEY_at_max);
    bool kept = record && record->stamp == account->max_stamp[VT_TENSORS];
    struct split at_max = split_of(kept ? record->at_max : record ? record->current : NULL, share);
    if (!vt_is(json, KEY_allocator, "torch"))
        return at_max;
    struct split total = split_of(record ? record->total : NULL, vt_int(json, KEY_total));
    int category = largest(share ? at_max : total);
    vt_set(json, KEY_category, json_string(category_names[category]));
    if (at_max.bytes[category] != share)
        add_split(json, at_max);
    return at_max;
}

static json_t *holder_of(json_t *process, int ordinal) {
    VT_EACH(device, process, KEY_devices)
        if (vt_int(device, KEY_ordinal) == ordinal)
            return device;
    return ordinal == VT_HOST ? json_object_get(process, KEY_host) : NULL;
}

void vt_convert_categories(struct vt_conversion *conversion) {
    const struct vt_ledger *ledger = conversion->ledger;
    if (ledger->header->version < 2)
        return;
    json_t *by_site = json_object();
    VT_EACH_RECORD(ledger, categories, VT_RECORD_CATEGORIES, record)
        if (record->head.size >= sizeof *record)
            vt_set(by_site, vt_format("%u", record->site),
                   json_integer((const char *)record - ledger->bytes));

    struct split sums[VT_MAX_DEVICES + 1] = {0};
    bool has_torch[VT_MAX_DEVICES + 1] = {0};
    size_t index = 0;
    VT_EACH_RECORD(ledger, site, VT_RECORD_SITE, site) {
        if (!vt_site_is_reported(site))
            continue;
        json_t *json = json_array_get(json_object_get(conversion->process, KEY_sites), index++);
        if (site->kind != VT_TENSORS)
            continue;
        const struct vt_account_record *account =
            vt_ledger_at(ledger, site->account, VT_RECORD_ACCOUNT);
        int64_t ref = vt_int(by_site, vt_format("%td", (const char *)site - ledger->bytes));
        struct split split =
            convert_site(json, vt_ledger_at(ledger, (uint64_t)ref, VT_RECORD_CATEGORIES), account);
        has_torch[account->ordinal + 1] |= vt_known(json, KEY_category);
        for (int i = 0; i < VT_CATEGORIES; i++)
            (void)__builtin_add_overflow(sums[account->ordinal + 1].bytes[i], split.bytes[i],
                                         &sums[account->ordinal + 1].bytes[i]);
    }
    for (int ordinal = VT_HOST; ordinal < VT_MAX_DEVICES; ordinal++) {
        json_t *holder = has_torch[ordinal + 1] ? holder_of(conversion->process, ordinal) : NULL;
        if (holder)
            add_split(holder, split_of(sums[ordinal + 1].bytes,
                                       vt_int(json_object_get(holder, KEY_max), KEY_tensors)));
    }
    json_decref(by_site);
}
