#include "report/place.h"

#include "base/text.h"
#include "report/allocators.h"
#include "report/names.h"
#include "report/split.h"

struct stack {
    const json_t *process;
    struct vt_split split;
};

static const json_t *frame_at(const struct stack *stack, int position) {
    return vt_split_frame(stack->process, &stack->split, position);
}

/* Methods that every class has say little without their module: "conv.forward", "adam.step". */
static const char *python_name(const json_t *frame) {
    const char *name = vt_readable_frame(frame);
    if (vt_frame_role(frame) == VT_ROLE_OWN ||
        !(vt_equal(name, "__init__") || vt_equal(name, "forward") || vt_equal(name, "step")))
        return name;
    const char *file = vt_basename(vt_or(vt_string(frame, KEY_file), ""));
    return vt_format("%.*s.%s", (int)strcspn(file, "."), file, name);
}

/* The first Python function inward that the user would know. What a compiler runs has none. */
static const char *python_callee(const struct stack *stack, int caller) {
    for (int i = caller; i-- > 0;) {
        const json_t *frame = frame_at(stack, i);
        if (vt_frame_compiler(frame))
            return vt_frame_compiler(frame);
        if (vt_cython_name(vt_string(frame, KEY_function)))
            return vt_cython_name(vt_string(frame, KEY_function));
        if (!vt_flag(frame, KEY_python))
            continue;
        const char *name = python_name(frame);
        bool own = vt_frame_role(frame) == VT_ROLE_OWN && vt_string(frame, KEY_file) &&
                   *vt_string(frame, KEY_file) != '<';
        if (own || (!vt_frame_is_decoration(frame) && (*name != '_' || strchr(name, '.'))))
            return name;
    }
    return NULL;
}

/* The stored entry is the first public function inward, which may only dress up another. */
static bool entry_is_telling(const struct stack *stack, const char *entry) {
    for (int i = stack->split.at; i-- > 0;) {
        const json_t *frame = frame_at(stack, i);
        if (vt_frame_compiler(frame))
            return false;
        if (vt_is(frame, KEY_function, entry))
            return !vt_frame_is_decoration(frame);
    }
    return true;
}

/* A constructor is called after its class. */
static const char *native_callee(const struct stack *stack, int caller) {
    const json_t *frame = frame_at(stack, caller - 1);
    if (!vt_known(frame, KEY_function) || vt_starts(vt_string(frame, KEY_module), "libcuda."))
        return NULL;
    const char *name =
        vt_or(vt_stub_kernel(vt_string(frame, KEY_function)), vt_readable_frame(frame));
    if (vt_is_constructor(name))
        return vt_format("%.*s", (int)(vt_unqualified(name) - name - 2), name);
    name += vt_starts(name, "__cuda") ? 2 : 0;
    return vt_ends(name, "_v2") ? vt_format("%.*s", (int)strlen(name) - 3, name) : name;
}

static const char *callee_of(const struct stack *stack, int caller) {
    const char *entry = vt_string(stack->split.item, KEY_entry);
    bool stored = !stack->split.moved && caller == stack->split.at;
    if (caller < 0 || (stored && !caller))
        return entry;
    if (!vt_flag(frame_at(stack, caller), KEY_python))
        return native_callee(stack, caller);
    return stored && entry && entry_is_telling(stack, entry) ? entry : python_callee(stack, caller);
}

/* Whether the innermost layer was called from the row's line, and is not the one that has it. */
static bool calls_layer(const struct stack *stack) {
    bool found = false;
    for (int i = stack->split.at; i-- > 0;) {
        if (vt_frame_compiler(frame_at(stack, i)))
            return false;
        found |= vt_is(frame_at(stack, i), KEY_function, "_call_impl");
    }
    return found;
}

const char *vt_shown_operator(const json_t *item) {
    const char *name = vt_string(item, KEY_operator);
    if (!name)
        return NULL;
    name += name[0] == '_' && name[1] && name[1] != '_';
    const char *end = vt_length(item, KEY_forward) ? strstr(name, "_backward") : NULL;
    return end && end > name ? vt_format("%.*s", (int)(end - name), name) : name;
}

const char *vt_pool_text(const char *name) {
    const struct vt_allocator_row *words = vt_allocator_row(name);
    return vt_format("%s's %s", words->title, words->pool);
}

/* Before Python 3.12 a comprehension is a function, which its one caller names better. */
static const char *caller_name(const struct stack *stack, const json_t *frame) {
    const char *name = vt_readable_frame(frame);
    for (int i = stack->split.at + 1; *name == '<' && vt_ends(name, "comp>") && frame_at(stack, i);
         i++)
        if (vt_is(frame_at(stack, i), KEY_file, vt_string(frame, KEY_file)))
            name = vt_readable_frame(frame_at(stack, i));
    return name;
}

static bool is_compiler(const struct stack *stack, const char *callee) {
    for (int i = stack->split.at; callee && i-- > 0;)
        if (vt_equal(vt_frame_compiler(frame_at(stack, i)), callee))
            return true;
    return false;
}

/* A framework may take its blocks from one of the driver's pools, whose cache is then its own. */
static const char *pool_that_caches(const json_t *process, const json_t *cache) {
    VT_EACH(site, process, KEY_sites)
        if (vt_is(site, KEY_owner, vt_string(cache, KEY_owner)) && vt_pool_name(site) &&
            vt_allocator_row(vt_pool_name(site))->owner)
            return vt_pool_name(site);
    return NULL;
}

static const char *fixed_name(const json_t *process, const json_t *item) {
    enum vt_kind kind = vt_kind_of(item);
    const char *cached = kind == VT_POOL_CACHE ? pool_that_caches(process, item) : NULL;
    if (cached)
        return vt_format("the unused part of %s", vt_pool_text(cached));
    if (kind == VT_ROUNDING)
        return "the rest of partly used 2 MiB pages";
    if (kind == VT_GRAPHS && !vt_length(item, KEY_stack))
        return "the memory pool that graphs share";
    const char *pool = vt_pool_name(item);
    return pool ? vt_pool_text(pool) : NULL;
}

struct vt_naming vt_naming_of(const json_t *process, const json_t *item) {
    struct vt_naming naming = {.fixed = fixed_name(process, item),
                               .label = vt_string(item, KEY_label)};
    if (naming.fixed)
        return naming;
    struct stack stack = {process, vt_split_of(process, item)};
    enum vt_kind kind = vt_kind_of(item);
    /* A context or a kernel's code comes with whichever layer is first. */
    bool asked = vt_kind_asked(kind) || kind == VT_TENSORS || kind == VT_FIGURES;
    const char *layer = asked ? vt_string(item, KEY_layer) : NULL,
               *operator= vt_shown_operator(item);
    naming.frame = vt_headline_frame(process, item);
    /* A label says more than any function of the library that gave it. */
    if (naming.label &&
        !(vt_known(naming.frame, KEY_file) && vt_frame_role(naming.frame) == VT_ROLE_OWN))
        return (struct vt_naming){.label = naming.label};
    naming.inner = frame_at(&stack, stack.split.inner);
    naming.operator= stack.split.by_operator ? operator: NULL;
    naming.backward = vt_length(item, KEY_forward) && naming.frame;
    if (naming.frame)
        naming.caller = caller_name(&stack, naming.frame);
    else if (vt_flag(item, KEY_backward))
        naming.caller = "(backward thread)";
    else if (vt_length(item, KEY_stack) && !vt_flag(item, KEY_stack_cut) &&
             vt_known(item, KEY_owner) && !vt_is(process, KEY_program, vt_string(item, KEY_owner)))
        naming.caller = vt_format("(%s thread)", vt_string(item, KEY_owner));

    if (layer && calls_layer(&stack)) {
        naming.callee = layer;
        naming.has_operators = true;
    } else {
        naming.callee =
            naming.inner ? vt_readable_frame(naming.inner) : callee_of(&stack, stack.split.at);
        naming.has_operators = naming.inner || naming.operator|| naming.backward;
        if (layer && vt_equal(naming.caller, "forward"))
            naming.caller = vt_format("%s.forward", layer);
    }
    /* A node that no forward line recorded is shown at the call of the backward pass. */
    naming.backward &= !vt_equal(naming.callee, "backward") && !vt_equal(naming.callee, "grad");
    naming.compiled =
        kind == VT_TENSORS && !naming.has_operators && is_compiler(&stack, naming.callee);
    if (kind == VT_LOCAL_MEMORY && vt_known(item, KEY_kernel))
        naming.callee = vt_readable(vt_string(item, KEY_kernel));
    if (!naming.callee && (kind != VT_TENSORS || !naming.caller))
        naming.callee = vt_string(item, KEY_api);
    if (!naming.callee && operator) {
        naming.has_operators = true;
        naming.operator= NULL;
    }
    return naming;
}

/* Scopes go before letters do: "Tensor::resize" says more than "engine::core::Tenso...". */
static const char *squeeze(const char *name, int width) {
    for (const char *scope; vt_width(name) > width && (scope = strstr(name, "::"));)
        name = scope + 2;
    return vt_shorten(name, width);
}

/* The caller is the answer, so it keeps its room, unless it only says that this is a script. */
static const char *chain(const char *caller, const char *callee, int width) {
    enum { LEAST_CALLEE = 12 };
    if (!caller || !callee)
        return squeeze(vt_printable(vt_or(caller, vt_or(callee, "?"))), width);
    caller = vt_printable(caller);
    callee = vt_printable(callee);
    if (vt_equal(caller, "<module>") && vt_width(caller) + 3 + vt_width(callee) > width)
        return squeeze(callee, width);
    int least = VT_MIN(vt_width(vt_unqualified(callee)), LEAST_CALLEE);
    caller = squeeze(caller, width - 3 - least);
    return vt_format("%s > %s", caller, squeeze(callee, width - 3 - vt_width(caller)));
}

/* A tail is added as far as there is room for it to say something. */
static const char *with_tail(const char *text, const char *joint, const char *tail, int width) {
    int room = width - vt_width(text) - vt_width(joint);
    if (!tail || room < VT_MIN(vt_width(tail = vt_printable(tail)), 8))
        return text;
    return vt_format("%s%s%s", text, joint, squeeze(tail, room));
}

const char *vt_naming_text(struct vt_naming naming, const char *operators, int width) {
    if (naming.label)
        return with_tail(vt_shorten(vt_printable(naming.label), width), " in ",
                         vt_or(naming.fixed, vt_or(naming.caller, naming.callee)), width);
    if (naming.fixed || !naming.has_operators)
        return naming.fixed ? chain(naming.fixed, NULL, width)
                            : chain(naming.caller, naming.callee, width);
    /* The row's line stands beside this text, so the caller's name is the first thing to go. */
    const char *text = vt_or(naming.callee, naming.caller);
    if (naming.inner && vt_known(naming.inner, KEY_file))
        text = vt_format("%s (%s)", text, vt_basename(vt_frame_line(naming.inner)));
    /* If only one fits, an operator says more of a backward pass than a layer does. A library's
     * line stays where it is all that tells this row from its neighbours. */
    if (naming.backward) {
        int first = operators ? (int)strcspn(operators, ",") + 3 : 0;
        bool fits = vt_width(vt_printable(text)) + (int)strlen("backward of ") + first <= width;
        bool tells_apart = naming.inner && !naming.operator;
        text = vt_format("backward of %s", fits || !first || tells_apart ? text : operators);
        operators = fits ? operators : NULL;
    }
    text = chain(text, NULL, width);
    for (const char *comma; operators && (comma = strrchr(operators, ',')) &&
                            vt_width(text) + 3 + vt_width(vt_printable(operators)) > width;)
        operators = vt_format("%.*s", (int)(comma - operators), operators);
    if (operators && strcasecmp(operators, vt_or(naming.callee, "")) != 0)
        text = with_tail(text, " > ", operators, width);
    bool caller_fits = naming.caller && naming.callee && !naming.backward &&
                       vt_width(vt_printable(naming.caller)) + 3 + vt_width(text) <= width;
    return caller_fits && !vt_equal(naming.caller, "<module>") ? chain(naming.caller, text, width)
                                                               : text;
}

const json_t *vt_headline_frame(const json_t *process, const json_t *item) {
    if (vt_pool_name(item))
        return NULL;
    struct vt_split split = vt_split_of(process, item);
    return split.moved ? vt_split_frame(process, &split, split.at)
                       : vt_stored_headline(process, item);
}

const char *vt_calls_text(const json_t *process, const json_t *item, int width) {
    return vt_naming_text(vt_naming_of(process, item), vt_shown_operator(item), width);
}

static const char *with_line(const char *text, const json_t *frame) {
    return *vt_frame_line(frame) ? vt_format("%s (%s)", text, vt_frame_line(frame)) : text;
}

/* Of a call that failed in a wrapper, the line itself matters as much as whom it was for. */
const char *vt_place_text(const json_t *process, const json_t *item) {
    enum { WIDTH = 80 };
    struct vt_naming naming = vt_naming_of(process, item);
    const json_t *failed = vt_known(item, KEY_error) ? vt_stored_headline(process, item) : NULL;
    if (!failed || failed == naming.frame || !naming.caller || vt_length(item, KEY_forward) ||
        vt_frame_role(failed) != VT_ROLE_OWN || vt_frame_is_skipped(failed) ||
        vt_frame_is_mine(naming.frame))
        return with_line(vt_naming_text(naming, vt_shown_operator(item), WIDTH), naming.frame);
    const char *call = chain(vt_readable_frame(failed),
                             vt_or(vt_string(item, KEY_entry), vt_string(item, KEY_api)), WIDTH);
    return vt_format("%s, for %s", with_line(call, failed),
                     with_line(chain(naming.caller, NULL, WIDTH), naming.frame));
}

const char *vt_shown_owner(const json_t *process, const json_t *item) {
    const char *owner = vt_or(vt_string(item, KEY_owner), "?");
    const char *pool = vt_pool_name(item);
    if (pool && !vt_allocator_row(pool)->owner)
        return vt_allocator_row(pool)->title;
    if (!vt_is(process, KEY_program, owner) || vt_known(item, KEY_library))
        return owner;
    const json_t *headline = vt_stored_headline(process, item);
    VT_EACH(index, item, KEY_stack) {
        const json_t *frame =
            json_array_get(json_object_get(process, KEY_frames), (size_t)json_integer_value(index));
        if (frame == headline)
            return owner;
        if (vt_frame_binding(frame))
            return vt_frame_binding(frame);
    }
    return owner;
}
