/* There are three ways to a stack, and the first that applies is taken:
 *
 * 1. It is a recent one, if every word that was read for that one is unchanged.
 * 2. The quick walk follows frames of the two common forms on the thread's own stack.
 * 3. walk.c follows any other, as far as it safely can.
 *
 * The first two read only between the stack pointer and the end of the thread's own stack. */
#include "stack/unwind.h"

#include <errno.h>
#include <pthread.h>

#include "base/base.h"

/* With no limit on its size, the main thread's stack is said to reach down to the next mapping,
 * and later mappings may come between. The kernel keeps at least this much clear of them. */
#define CLEAR_BELOW_STACK ((size_t)128 << 20)

VT_RARE static void find_bounds(struct vt_unwind *unwind) {
    pthread_attr_t attributes;
    void *low = NULL;
    size_t size = 1;
    int error = errno;
    if (!pthread_getattr_np(pthread_self(), &attributes)) {
        pthread_attr_getstack(&attributes, &low, &size);
        pthread_attr_destroy(&attributes);
    }
    unwind->high = (uintptr_t)low + size;
    unwind->low = unwind->high - VT_MIN(size, CLEAR_BELOW_STACK);
    errno = error;
}

/* False if the stack needs the other walk. This is not sanitized, because it reads other
 * functions' frames. */
__attribute__((noinline)) VT_UNCHECKED static bool walk_quickly(struct vt_unwind *unwind,
                                                                struct vt_recent *recent) {
    struct vt_walker *walker = &unwind->walker;
    struct vt_places *places = &walker->places;
    struct vt_native_stack *stack = &unwind->stack;
    struct vt_word *word = recent->words;
    const uint64_t *fp_place = &walker->start[VT_FP];
    uint64_t sp = walker->start[VT_SP], end = walker->own_end;
    struct vt_place *place = vt_place(places, walker->start[VT_IP]);
    size_t count = 0;
    while (count <= VT_NATIVE_DEPTH && word + 2 <= recent->words + VT_COUNT(recent->words)) {
        const struct vt_step *step = &place->step;
        if (__builtin_expect(step->type != VT_STEP_FROM_SP, 0)) {
            if (step->type != VT_STEP_FROM_FP)
                break;
            uint64_t fp = *fp_place;
            if (fp < sp || fp > end || fp % 8)
                return false;
            *word++ = (struct vt_word){fp_place, sp = fp};
        }
        if ((sp += (uint64_t)step->offset[VT_SP]) > end)
            return false;
        const uint64_t *address_place = (const uint64_t *)(sp + (uint64_t)step->offset[VT_IP]);
        uint64_t address = *address_place;
        *word++ = (struct vt_word){address_place, address};
        address = vt_unsigned_address(address);
        if (step->from[VT_FP] != VT_KEPT)
            fp_place = (const uint64_t *)(sp + (uint64_t)step->offset[VT_FP]);
        struct vt_place *caller = place->caller;
        if (__builtin_expect(caller->address != address, 0)) {
            caller = place->other_caller;
            if (caller->address != address &&
                (caller = vt_place(places, address)) == &places->passing)
                return false;
            place->other_caller = place->caller;
            place->caller = caller;
        }
        place = caller;
        stack->addresses[count] = address;
        count += (stack->names[count] = place->name) != 0;
    }
    stack->count = VT_MIN(count, (size_t)VT_NATIVE_DEPTH);
    stack->cut = count > VT_NATIVE_DEPTH || place->step.type == VT_STEP_BLOCKED;
    recent->count = (size_t)(word - recent->words);
    return stack->cut || place->step.type == VT_STEP_OUTERMOST;
}

/* From the innermost outward, so that it reads nothing that a walk would not. */
VT_UNCHECKED static bool is_unchanged(const struct vt_recent *recent) {
    const struct vt_word *end = recent->words + recent->count;
#pragma GCC unroll 4
    for (const struct vt_word *word = recent->words; word < end; word++)
        if (*word->place != word->value)
            return false;
    return true;
}

/* Stores the registers of the function that it is in, in the order of enum vt_register. */
VT_INLINE void store_registers(uint64_t (*registers)[VT_REGISTERS]) {
#if defined(__x86_64__)
    __asm__ volatile("mov %%rsp, (%1); mov %%rbp, 8(%1); mov %%rbx, 16(%1);"
                     "lea 0(%%rip), %%rax; mov %%rax, 24(%1)"
                     : "=m"(*registers)
                     : "r"(registers)
                     : "rax");
#else
    __asm__ volatile("mov x9, sp; stp x9, x29, [%1]; adr x9, .; stp x30, x9, [%1, 16]"
                     : "=m"(*registers)
                     : "r"(registers)
                     : "x9");
#endif
}

__attribute__((noinline)) struct vt_recent *vt_unwind(struct vt_unwind *unwind, bool recall) {
    struct vt_walker *walker = &unwind->walker;
    if (!vt_places_check(&walker->places, 2 * VT_COUNT(unwind->recent->words)))
        for (size_t i = 0; i < VT_COUNT(unwind->recent); i++)
            unwind->recent[i].start = 0;
    store_registers(&walker->start);
    uint64_t sp = walker->start[VT_SP];
    struct vt_recent *recent = &unwind->recent[sp * 0x9e3779b97f4a7c15 >> 58];
    if ((unwind->recalled = recall && recent->start == sp && is_unchanged(recent)))
        return recent;

    if (!unwind->high)
        find_bounds(unwind);
    walker->own_end = sp >= unwind->low && sp < unwind->high ? unwind->high : 0;
    recent->start = walker->own_end && walk_quickly(unwind, recent) ? sp : 0;
    if (!recent->start)
        vt_walk(walker, &unwind->stack);
    return recent;
}
