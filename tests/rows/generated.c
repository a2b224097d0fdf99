/* Allocates from fifty copies of a few instructions, as code from a JIT compiler would. */
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

int cuInit(unsigned flags);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuCtxSetCurrent(void *context);
int cuMemAlloc_v2(uint64_t *address, size_t bytes);

typedef int caller(uint64_t *, size_t, int (*)(uint64_t *, size_t));

int main(void) {
    /* push %rbp; mov %rsp, %rbp; call *%rdx; pop %rbp; ret */
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd2, 0x5d, 0xc3};
    char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void *context;
    if (page == MAP_FAILED || cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) ||
        cuCtxSetCurrent(context))
        return 1;
    for (size_t i = 0; i < 50; i++)
        memcpy(page + 64 * i, code, sizeof code);
    int failed = mprotect(page, 4096, PROT_READ | PROT_EXEC);
    for (uint64_t i = 0, address; i < 50 && !failed; i++)
        failed = ((caller *)(page + 64 * i))(&address, 2 << 20, cuMemAlloc_v2);
    return failed;
}
