#include "ledger/read.h"

#include "vramtrack/history.h"
#include "vramtrack/stretch.h"
#include "vramtrack/timeline.h"

const void *vt_ledger_at(const struct vt_ledger *ledger, uint64_t ref, enum vt_record_type type) {
    bool there = ref < ledger->header->used && ref % 8 == 0 && ledger->types[ref / 8] == type + 1;
    return there ? ledger->bytes + ref : NULL;
}

const char *vt_ledger_text(const struct vt_ledger *ledger, vt_ref ref) {
    const struct vt_string_record *string = vt_ledger_at(ledger, ref, VT_RECORD_STRING);
    return string ? string->text : NULL;
}

const void *vt_ledger_next(const struct vt_ledger *ledger, const void *previous,
                           enum vt_record_type type) {
    size_t from = previous ? (size_t)((const char *)previous - ledger->bytes) / 8 + 1 : 0;
    const uint8_t *found =
        memchr(ledger->types + from, (int)type + 1, ledger->header->used / 8 - from);
    return found ? ledger->bytes + (found - ledger->types) * 8 : NULL;
}

static bool optional(const struct vt_ledger *ledger, vt_ref ref, enum vt_record_type type) {
    return !ref || vt_ledger_at(ledger, ref, type);
}

static bool stack_is_sound(const struct vt_ledger *ledger, const struct vt_stack_record *stack) {
    if (stack->count > (stack->head.size - sizeof *stack) / sizeof(vt_ref))
        return false;
    for (uint32_t i = 0; i < stack->count; i++)
        if (!vt_ledger_at(ledger, stack->frames[i], VT_RECORD_FRAME))
            return false;
    return true;
}

static bool is_sound(const struct vt_ledger *ledger, const struct vt_record *head) {
    static const size_t sizes[VT_RECORD_TYPES] = {
        [VT_RECORD_STRING] = sizeof *head + 1,
        [VT_RECORD_MODULE] = sizeof(struct vt_module_record),
        [VT_RECORD_FRAME] = sizeof(struct vt_frame_record),
        [VT_RECORD_STACK] = sizeof(struct vt_stack_record),
        [VT_RECORD_ACCOUNT] = sizeof(struct vt_account_record),
        [VT_RECORD_SITE] = sizeof(struct vt_site_record),
        [VT_RECORD_FAILURE] = sizeof(struct vt_failure_record),
        [VT_RECORD_PHASE] = sizeof(struct vt_phase_record),
        [VT_RECORD_PHASE_USE] = sizeof(struct vt_phase_use_record),
        [VT_RECORD_NOTE] = sizeof(struct vt_note_record),
        [VT_RECORD_GAPS] = sizeof(struct vt_gaps_record),
        [VT_RECORD_STRETCH_TRACK] = sizeof(struct vt_stretch_track_record),
        [VT_RECORD_STRETCH_SITE] = sizeof(struct vt_stretch_site_record),
        [VT_RECORD_CLOCK] = sizeof(struct vt_clock_record),
        [VT_RECORD_TRACK] = sizeof(struct vt_track_record),
        [VT_RECORD_SPANS] = sizeof(struct vt_spans_record),
        [VT_RECORD_MARKS] = sizeof(struct vt_marks_record),
        [VT_RECORD_TRAITS] = sizeof(struct vt_traits_record),
        [VT_RECORD_ALLOCATOR] = sizeof(struct vt_allocator_record),
        [VT_RECORD_HISTORY] = sizeof(struct vt_history_record),
        [VT_RECORD_MOMENTS] = sizeof(struct vt_moments_record),
        [VT_RECORD_COLLECTED] = sizeof(struct vt_collected_record),
    };
    if (head->size < sizes[head->type])
        return false;
    const void *record = head;
    const struct vt_module_record *module = record;
    const struct vt_frame_record *frame = record;
    const struct vt_account_record *account = record;
    const struct vt_site_record *site = record;
    const struct vt_failure_record *failure = record;
    const struct vt_phase_use_record *use = record;
    const struct vt_track_record *track = record;
    const struct vt_stretch_track_record *stretch = record;
    const struct vt_spans_record *spans = record;
    const struct vt_marks_record *marks = record;
    const struct vt_allocator_record *allocator = record;
    const struct vt_history_record *history = record;
    const struct vt_collected_record *collected = record;
    switch (head->type) {
    case VT_RECORD_HISTORY:
        return history->count <= (head->size - sizeof *history) / sizeof *history->levels &&
               (vt_ledger_at(ledger, history->subject, VT_RECORD_SITE) ||
                vt_ledger_at(ledger, history->subject, VT_RECORD_ACCOUNT));
    case VT_RECORD_COLLECTED:
        return vt_ledger_at(ledger, collected->site, VT_RECORD_SITE);
    case VT_RECORD_STRING:
        return memchr(head + 1, 0, head->size - sizeof *head) != NULL;
    case VT_RECORD_MODULE:
        return vt_ledger_text(ledger, module->path) &&
               module->build_id_size <= sizeof module->build_id;
    case VT_RECORD_FRAME:
        return optional(ledger, frame->module, VT_RECORD_MODULE) &&
               (!(frame->flags & VT_FRAME_PYTHON) ||
                (vt_ledger_text(ledger, frame->file) && vt_ledger_text(ledger, frame->function)));
    case VT_RECORD_STACK:
        return stack_is_sound(ledger, record);
    case VT_RECORD_ACCOUNT:
        return account->ordinal >= VT_HOST && account->ordinal < VT_MAX_DEVICES &&
               account->meter <= VT_METER_PROCESS;
    case VT_RECORD_SITE:
        return site->kind <= VT_TENSORS && vt_ledger_at(ledger, site->account, VT_RECORD_ACCOUNT) &&
               optional(ledger, site->stack, VT_RECORD_STACK) &&
               optional(ledger, site->traits, VT_RECORD_TRAITS);
    case VT_RECORD_ALLOCATOR:
        return vt_ledger_at(ledger, allocator->account, VT_RECORD_ACCOUNT) &&
               vt_ledger_text(ledger, allocator->name);
    case VT_RECORD_FAILURE:
        return optional(ledger, failure->account, VT_RECORD_ACCOUNT) &&
               optional(ledger, failure->stack, VT_RECORD_STACK);
    case VT_RECORD_PHASE_USE:
        return vt_ledger_at(ledger, use->phase, VT_RECORD_PHASE) &&
               vt_ledger_at(ledger, use->account, VT_RECORD_ACCOUNT);
    case VT_RECORD_TRACK:
        return vt_ledger_at(ledger, track->account, VT_RECORD_ACCOUNT) &&
               track->figure < VT_FIGURES && track->count <= VT_SPANS;
    case VT_RECORD_STRETCH_TRACK:
        return vt_ledger_at(ledger, stretch->account, VT_RECORD_ACCOUNT) &&
               stretch->figure < VT_FIGURES && stretch->count <= VT_STRETCH_STEPS;
    case VT_RECORD_SPANS:
        return vt_ledger_at(ledger, spans->track, VT_RECORD_TRACK) &&
               spans->page < VT_SPANS / VT_SPANS_A_PAGE;
    case VT_RECORD_MARKS:
        return marks->row < VT_MARK_ROWS && marks->count <= VT_MARKS;
    default:
        return true;
    }
}

bool vt_ledger_open(struct vt_ledger *ledger, const char *bytes, size_t size, const char *path) {
    const struct vt_ledger_header *header = (const void *)bytes;
    *ledger = (struct vt_ledger){.bytes = bytes, .header = header};
    if (size < sizeof *header)
        return vt_error("%s is cut off: the ledger's header is not whole", path);
    if (header->version < 1 || header->version > VT_LEDGER_VERSION)
        return vt_error("%s is a ledger of version %u, and this vramtrack reads up to %d", path,
                        header->version, VT_LEDGER_VERSION);
    if (header->size < sizeof *header || header->size % 8 || header->used % 8 ||
        header->used < header->size || header->used > VT_LEDGER_LIMIT)
        return vt_error("%s is damaged: the ledger's header makes no sense", path);
    if (header->used > size)
        return vt_error("%s is cut off: it has %zu of the ledger's %llu bytes", path, size,
                        (unsigned long long)header->used);

    ledger->types = vt_checked(calloc(header->used / 8, 1));
    for (uint64_t at = header->size; at < header->used;) {
        const struct vt_record *head = (const void *)(bytes + at);
        bool known = head->type < VT_RECORD_TYPES;
        if (head->size < sizeof *head || head->size % 8 || head->size > header->used - at ||
            (known && !is_sound(ledger, head))) {
            vt_ledger_close(ledger);
            return vt_error("%s is damaged: the ledger's record at byte %llu makes no sense", path,
                            (unsigned long long)at);
        }
        if (known)
            ledger->types[at / 8] = (uint8_t)(head->type + 1);
        at += head->size;
    }
    return true;
}

void vt_ledger_close(struct vt_ledger *ledger) {
    free(ledger->types);
    ledger->types = NULL;
}
