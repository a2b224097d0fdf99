/* Nobody can tell where the stack of a coroutine or of a signal handler ends, and a frame pointer
 * may hold anything. So a word is read directly only if a table leads to it and it lies on the
 * thread's own stack, above the walk's start. The kernel copies every other word for us, and
 * answers with an error where a read would have faulted. */
#include "stack/walk.h"

#include <errno.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/base.h"

/* A frame's registers. One whose value is lost is 0, from which no read succeeds. */
struct frame {
    uint64_t registers[VT_REGISTERS];
    bool guessed; /* it was reached through code that has no table */
};

bool vt_copy_if_readable(void *copy, uint64_t address, size_t size) {
    int error = errno;
    struct iovec to = {copy, size}, from = {(void *)address, size};
    long copied = syscall(SYS_process_vm_readv, syscall(SYS_gettid), &to, 1L, &from, 1L, 0L);
    errno = error;
    return copied == (long)size;
}

/* An aligned piece of this size never lies on two pages. */
static bool copy_around(struct vt_walker *walker, uint64_t address) {
    uint64_t start = address - address % sizeof walker->copy;
    if (start && start != walker->copied)
        walker->copied = vt_copy_if_readable(walker->copy, start, sizeof walker->copy) ? start : 0;
    return start && start == walker->copied;
}

/* This is not sanitized, because it reads other functions' frames. */
VT_UNCHECKED static bool read_word(struct vt_walker *walker, const struct frame *frame,
                                   uint64_t address, uint64_t *word) {
    if (address % 8)
        return false;
    if (!frame->guessed && address >= walker->start[VT_SP] && address < walker->own_end)
        *word = *(const uint64_t *)address;
    else if (copy_around(walker, address))
        *word = walker->copy[address % sizeof walker->copy / 8];
    else
        return false;
    return true;
}

/* Turns the frame into its caller's. */
static bool take_step(struct vt_walker *walker, struct frame *frame, const struct vt_step *step) {
    uint64_t *registers = frame->registers;
    uint64_t top = registers[step->from[VT_SP]] + (uint64_t)step->offset[VT_SP];
    if (step->top_is_saved && !read_word(walker, frame, top, &top))
        return false;
    /* Only a signal, or a guess, may lead to another stack. */
    if (top < registers[VT_SP] && step->type != VT_STEP_SIGNAL && step->type != VT_STEP_NO_TABLE)
        return false;
    uint64_t bases[] = {registers[VT_SP], registers[VT_FP], registers[VT_SPARE], top};
    registers[VT_SP] = top;
    registers[VT_IP] = bases[VT_SPARE]; /* a leaf on aarch64 keeps it in the link register */
    for (int i = VT_FP; i < VT_REGISTERS; i++) {
        if (step->from[i] == VT_LOST)
            registers[i] = 0;
        else if (step->from[i] != VT_KEPT &&
                 !read_word(walker, frame, bases[step->from[i]] + (uint64_t)step->offset[i],
                            &registers[i]))
            return false;
    }
    /* An interrupted instruction is recorded as if it were a call of one byte. */
    registers[VT_IP] = vt_unsigned_address(registers[VT_IP]) + (step->type == VT_STEP_SIGNAL);
    return true;
}

/* Code with no table may keep a frame pointer, as Go's and most JIT compilers' does. Whether it
 * did shows later: the frames beyond it count only if they lead to the beginning of a stack. On
 * aarch64 the guess leaves the stack pointer unknown, so it holds only through more such code. */
static const struct vt_step guess = {
    VT_STEP_NO_TABLE, false, {VT_FP, VT_FROM_TOP, VT_LOST, VT_FROM_TOP}, {16, -16, 0, -8}};

static bool has_table(const struct vt_step *step) {
    return step->type != VT_STEP_NO_TABLE && step->type != VT_STEP_NO_MODULE;
}

/* A goroutine's chain of frame pointers ends with a null one. */
static bool is_outermost(const struct frame *frame, const struct vt_step *step) {
    return step->type == VT_STEP_OUTERMOST ||
           (frame->guessed && step->type == VT_STEP_NO_TABLE && !frame->registers[VT_FP]);
}

void vt_walk(struct vt_walker *walker, struct vt_native_stack *stack) {
    struct frame frame = {0};
    memcpy(frame.registers, walker->start, sizeof frame.registers);
    walker->copied = 0;
    size_t count = 0, certain = 0;
    stack->cut = true;
    for (size_t steps = 0; steps < VT_COUNT(stack->names) && frame.registers[VT_IP]; steps++) {
        const struct vt_place *place = vt_place(&walker->places, frame.registers[VT_IP]);
        const struct vt_step *step = &place->step;
        stack->addresses[count] = place->address;
        count += (stack->names[count] = place->name) != 0;
        stack->cut = count > VT_NATIVE_DEPTH || !is_outermost(&frame, step);
        if (!frame.guessed || !stack->cut || count > VT_NATIVE_DEPTH)
            certain = count;
        if (!stack->cut || count > VT_NATIVE_DEPTH || step->type == VT_STEP_BLOCKED)
            break;
#if defined(__aarch64__)
        if (frame.guessed && has_table(step))
            break;
#endif
        frame.guessed |= !has_table(step);
        if (!take_step(walker, &frame, has_table(step) ? step : &guess))
            break;
    }
    stack->count = VT_MIN(certain, (size_t)VT_NATIVE_DEPTH);
}
