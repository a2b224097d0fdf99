/* Allocates on stacks that are not the thread's own, and from code that is in no module. Each such
 * stack lies between pages that cannot be read, so that a walk which strays is a crash. */
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "../stress/start.h"

#define FRAME __attribute__((noipa)) static void
#define NO_TAIL_CALL __asm__ volatile("" : : : "memory")

enum { SIZE = 64 << 10, ROUNDS = 50 };

static char *guarded(int protection) {
    char *start = mmap(NULL, 3UL * SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    OK(start == MAP_FAILED || mprotect(start + SIZE, SIZE, protection));
    return start + SIZE;
}

FRAME take(void) {
    OK(cuMemFree_v2(allocate(MIB)));
}

static ucontext_t scheduler, fibers[ROUNDS];
static int running;

FRAME fiber(void) {
    for (;;) {
        take();
        OK(swapcontext(&fibers[running], &scheduler));
    }
}

/* The fibers take turns, and each one's stack is gone after its last. */
FRAME fibers_take_turns(void) {
    start();
    for (int i = 0; i < ROUNDS; i++) {
        OK(getcontext(&fibers[i]));
        fibers[i].uc_stack = (stack_t){.ss_sp = guarded(PROT_READ | PROT_WRITE), .ss_size = SIZE};
        memset(fibers[i].uc_stack.ss_sp, 0x5a, SIZE);
        makecontext(&fibers[i], fiber, 0);
    }
    for (int turn = 0; turn < 2 * ROUNDS; turn++) {
        OK(swapcontext(&scheduler, &fibers[running = turn % ROUNDS]));
        OK(turn >= ROUNDS && munmap(fibers[running].uc_stack.ss_sp, SIZE));
    }
}

FRAME on_signal(int number) {
    (void)number;
    take();
    NO_TAIL_CALL;
}

FRAME signal_stacks(void) {
    start();
    OK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK},
                 NULL));
    for (int i = 0; i < ROUNDS; i++) {
        OK(sigaltstack(&(stack_t){.ss_sp = guarded(PROT_READ | PROT_WRITE), .ss_size = SIZE},
                       NULL));
        OK(raise(SIGUSR1));
    }
}

/* Both call their argument. The one keeps a frame pointer, and the other loads its second argument
 * into that register. */
#if defined(__x86_64__)
static const unsigned char framed[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
static const unsigned char unframed[] = {0x55, 0x48, 0x89, 0xf5, 0xff, 0xd7, 0x5d, 0xc3};
#else
static const uint32_t framed[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
static const uint32_t unframed[] = {0xa9bf7bfd, 0xaa0103fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#endif

/* As a JIT compiler does, it puts the same code at a new address each time. */
FRAME compile_and_run(const void *code) {
    start();
    char *room = guarded(PROT_READ | PROT_WRITE | PROT_EXEC);
    for (char *at = room; at < room + 64L * ROUNDS; at += 64) {
        memcpy(at, code, sizeof framed);
        __builtin___clear_cache(at, at + sizeof framed);
        ((void (*)(void (*)(void), const void *))at)(take, at - SIZE);
    }
}

FRAME generated_code(void) {
    compile_and_run(framed);
    NO_TAIL_CALL;
}

FRAME generated_code_with_no_frame(void) {
    compile_and_run(unframed);
    NO_TAIL_CALL;
}

MAIN(SCENARIO(fibers_take_turns), SCENARIO(signal_stacks), SCENARIO(generated_code),
     SCENARIO(generated_code_with_no_frame))
