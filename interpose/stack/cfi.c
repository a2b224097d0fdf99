/* The formats are those of DWARF 5, section 6.4, and of the Linux Standard Base's "Exception
 * Frames". Names in capitals are theirs, without the prefix. */
#include "stack/cfi.h"

#include "base/base.h"

#if defined(__x86_64__)
static const uint64_t columns[VT_REGISTERS] = {7, 6, 3, 16};
#else
static const uint64_t columns[VT_REGISTERS] = {31, 29, 30, 30};
#endif

// clang-format off
enum {
    NOP, SET_LOC, ADVANCE_LOC1, ADVANCE_LOC2, ADVANCE_LOC4, OFFSET_EXTENDED, RESTORE_EXTENDED,
    UNDEFINED, SAME_VALUE, REGISTER, REMEMBER_STATE, RESTORE_STATE, DEF_CFA, DEF_CFA_REGISTER,
    DEF_CFA_OFFSET, DEF_CFA_EXPRESSION, EXPRESSION, OFFSET_EXTENDED_SF, DEF_CFA_SF,
    DEF_CFA_OFFSET_SF, VAL_OFFSET, VAL_OFFSET_SF, VAL_EXPRESSION,
    NEGATE_RA_STATE = 0x2d, GNU_ARGS_SIZE, ADVANCE_LOC = 0x40, OFFSET = 0x80, RESTORE = 0xc0
};
// clang-format on
enum { OP_DEREF = 0x06, OP_BREG0 = 0x70, PE_SIGNED = 0x08, PE_PCREL = 0x10 };

/* A read past the end gives 0, and leaves `at` NULL. */
struct reader {
    const uint8_t *at, *end;
};

static struct reader part(struct reader *reader, uint64_t size) {
    if (!reader->at || size > (uint64_t)(reader->end - reader->at))
        return *reader = (struct reader){0};
    reader->at += size;
    return (struct reader){reader->at - size, reader->at};
}

static uint64_t fixed(struct reader *reader, unsigned size) {
    uint64_t value = 0;
    for (struct reader bytes = part(reader, size); bytes.at != bytes.end;)
        value = value << 8 | *--bytes.end;
    return value;
}

static uint64_t extended(uint64_t value, unsigned bits) {
    return bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits : value;
}

static uint64_t leb128(struct reader *reader, bool is_signed) {
    uint64_t value = 0, byte = 0x80;
    unsigned bits = 0;
    for (; byte & 0x80 && bits < 64; bits += 7)
        value |= ((byte = fixed(reader, 1)) & 0x7f) << bits;
    return is_signed ? extended(value, bits) : value;
}

static uint64_t pointer(struct reader *reader, unsigned encoding) {
    static const uint8_t sizes[8] = {8, 0, 2, 4, 8};
    uint64_t base = (encoding & 0x70) == PE_PCREL ? (uintptr_t)reader->at : 0;
    unsigned size = sizes[encoding & 7];
    if (!size)
        return base + leb128(reader, encoding & PE_SIGNED);
    uint64_t value = fixed(reader, size);
    return base + (encoding & PE_SIGNED ? extended(value, 8 * size) : value);
}

/* The contents of the CIE or FDE at `at`. */
static struct reader record(struct vt_span span, const uint8_t *at) {
    struct reader reader = {at >= span.start && at < span.end ? at : NULL, span.end};
    return part(&reader, fixed(&reader, 4));
}

/* What the CIE says for all the functions that share it. */
struct common {
    uint64_t code_factor, data_factor;
    unsigned encoding;
    bool augmented, signal;
};

/* Leaves the reader at the instructions. */
static struct common read_common(struct reader *reader) {
    struct common common = {0};
    (void)fixed(reader, 5); /* its mark and version */
    const uint8_t *letters = reader->at;
    while (fixed(reader, 1))
        continue;
    common.code_factor = leb128(reader, false);
    common.data_factor = leb128(reader, true);
    (void)leb128(reader, false); /* the column of the return address, which the ABI fixes */
    common.augmented = reader->at && *letters == 'z';
    struct reader data = part(reader, common.augmented ? leb128(reader, false) : 0);
    for (; common.augmented && *letters; letters++) {
        if (*letters == 'R')
            common.encoding = (unsigned)fixed(&data, 1);
        else if (*letters == 'P')
            (void)pointer(&data, (unsigned)fixed(&data, 1));
        else if (*letters == 'L')
            (void)fixed(&data, 1);
        common.signal |= *letters == 'S';
    }
    return common;
}

static uint8_t base_of(uint64_t column) {
    for (int i = 0; i < VT_IP; i++)
        if (columns[i] == column)
            return (uint8_t)i;
    return VT_LOST;
}

/* Where a register is, or the top of the frame. */
struct rule {
    uint8_t from;
    uint64_t offset;
};

static void set(struct vt_step *step, enum vt_register which, struct rule rule) {
    step->offset[which] = (int32_t)rule.offset;
    step->from[which] = step->offset[which] == (int64_t)rule.offset ? rule.from : VT_LOST;
}

static void set_column(struct vt_step *step, uint64_t column, struct rule rule) {
    for (int i = VT_FP; i < VT_REGISTERS; i++)
        if (columns[i] == column)
            set(step, i, rule);
}

static void restore(struct vt_step *step, uint64_t column, const struct vt_step *initial) {
    for (int i = VT_FP; i < VT_REGISTERS; i++)
        if (columns[i] == column)
            set(step, i, (struct rule){initial->from[i], (uint64_t)initial->offset[i]});
}

/* Signal frames and realigned frames need one form of expression: a register plus an offset, and
 * for the top of the frame a read from there. `deref` is NULL where no read may follow. */
static struct rule expression(struct reader *reader, bool *deref) {
    struct reader code = part(reader, leb128(reader, false));
    struct rule rule = {.from = base_of(fixed(&code, 1) - OP_BREG0)};
    rule.offset = leb128(&code, true);
    if (deref && (*deref = code.at != code.end && *code.at == OP_DEREF))
        code.at++;
    return code.at && code.at == code.end ? rule : (struct rule){.from = VT_LOST};
}

struct machine {
    struct common common;
    uint64_t location;
    struct vt_step row, initial, remembered[2];
    unsigned depth;
};

static void define_top(struct machine *machine, struct reader *reader, unsigned code) {
    struct vt_step *row = &machine->row;
    struct rule rule = {row->from[VT_SP], (uint64_t)row->offset[VT_SP]};
    if (code == DEF_CFA || code == DEF_CFA_SF || code == DEF_CFA_REGISTER)
        rule.from = base_of(leb128(reader, false));
    if (code == DEF_CFA || code == DEF_CFA_OFFSET)
        rule.offset = leb128(reader, false);
    else if (code != DEF_CFA_REGISTER)
        rule.offset = leb128(reader, true) * machine->common.data_factor;
    row->top_is_saved = false;
    set(row, VT_SP, rule);
}

static void define_register(struct machine *machine, struct reader *reader, unsigned code,
                            uint64_t column) {
    struct rule rule = {.from = code == SAME_VALUE ? VT_KEPT : VT_LOST};
    if (code == OFFSET || code == OFFSET_EXTENDED || code == OFFSET_EXTENDED_SF)
        rule = (struct rule){VT_FROM_TOP, leb128(reader, code == OFFSET_EXTENDED_SF) *
                                              machine->common.data_factor};
    else if (code == EXPRESSION)
        rule = expression(reader, NULL);
    else if (code == VAL_EXPRESSION)
        (void)expression(reader, NULL);
    else if (code == REGISTER || code == VAL_OFFSET || code == VAL_OFFSET_SF)
        (void)leb128(reader, false);
    else if (code == UNDEFINED && column == columns[VT_IP])
        machine->row.type = VT_STEP_OUTERMOST;
    set_column(&machine->row, column, rule);
}

/* Carries out one instruction. False if it is unknown, or nests too deep. */
static bool obey(struct machine *machine, struct reader *reader) {
    unsigned byte = (unsigned)fixed(reader, 1), code = byte & 0xc0 ? byte & 0xc0 : byte;
    switch (code) {
    case ADVANCE_LOC:
        machine->location += (byte & 0x3f) * machine->common.code_factor;
        return true;
    case ADVANCE_LOC1 ... ADVANCE_LOC4:
        machine->location +=
            fixed(reader, 1U << (code - ADVANCE_LOC1)) * machine->common.code_factor;
        return true;
    case DEF_CFA ... DEF_CFA_OFFSET:
    case DEF_CFA_SF ... DEF_CFA_OFFSET_SF:
        define_top(machine, reader, code);
        return true;
    case DEF_CFA_EXPRESSION:
        set(&machine->row, VT_SP, expression(reader, &machine->row.top_is_saved));
        return true;
    case OFFSET:
    case OFFSET_EXTENDED:
    case UNDEFINED ... REGISTER:
    case EXPRESSION ... OFFSET_EXTENDED_SF:
    case VAL_OFFSET ... VAL_EXPRESSION:
        define_register(machine, reader, code, byte & 0xc0 ? byte & 0x3f : leb128(reader, false));
        return true;
    case RESTORE:
    case RESTORE_EXTENDED:
        restore(&machine->row, byte & 0xc0 ? byte & 0x3f : leb128(reader, false),
                &machine->initial);
        return true;
    case REMEMBER_STATE:
        if (machine->depth == VT_COUNT(machine->remembered))
            return false;
        machine->remembered[machine->depth++] = machine->row;
        return true;
    case RESTORE_STATE:
        if (!machine->depth)
            return false;
        machine->row = machine->remembered[--machine->depth];
        return true;
    case GNU_ARGS_SIZE:
        (void)leb128(reader, false);
        return true;
    default:
        return code == NOP || code == NEGATE_RA_STATE;
    }
}

static bool run(struct machine *machine, struct reader reader, uint64_t address) {
    while (reader.at != reader.end && machine->location <= address)
        if (!obey(machine, &reader))
            return false;
    return reader.at != NULL;
}

static bool lies_in_frame(const struct vt_step *step, enum vt_register which) {
    return step->from[which] == VT_FROM_TOP && step->offset[which] <= -8 &&
           step->offset[which] >= -step->offset[VT_SP];
}

static enum vt_step_type type_of(const struct vt_step *step, bool signal) {
    if (step->type == VT_STEP_OUTERMOST)
        return VT_STEP_OUTERMOST;
    if (step->from[VT_SP] == VT_LOST || step->from[VT_IP] == VT_LOST)
        return VT_STEP_BLOCKED;
    if (signal)
        return VT_STEP_SIGNAL;
    if (step->top_is_saved || step->from[VT_SP] == VT_SPARE || !lies_in_frame(step, VT_IP) ||
        (step->from[VT_FP] != VT_KEPT && !lies_in_frame(step, VT_FP)))
        return VT_STEP_UNUSUAL;
    return step->from[VT_SP] == VT_SP ? VT_STEP_FROM_SP : VT_STEP_FROM_FP;
}

bool vt_cfi_step(struct vt_span span, const uint8_t *entry, uint64_t address,
                 struct vt_step *step) {
    struct reader own = record(span, entry);
    uintptr_t link = (uintptr_t)own.at;
    struct reader shared = record(span, (const uint8_t *)(link - fixed(&own, 4)));
    struct machine machine = {.common = read_common(&shared),
                              .row.from = {VT_LOST, VT_KEPT, VT_KEPT, VT_KEPT}};
    machine.location = pointer(&own, machine.common.encoding);
    if (address - machine.location >= pointer(&own, machine.common.encoding & 0xf))
        return false;
    if (machine.common.augmented)
        (void)part(&own, leb128(&own, false));
    bool understood = run(&machine, shared, address);
    machine.initial = machine.row;
    understood = understood && run(&machine, own, address);
    *step = machine.row;
    step->type = understood ? type_of(step, machine.common.signal) : VT_STEP_BLOCKED;
    return true;
}
