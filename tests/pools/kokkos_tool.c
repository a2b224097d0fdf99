#include <stdint.h>
#include <stdio.h>

struct space {
    char name[64];
};

void kokkosp_allocate_data(struct space space, const char *label, const void *address,
                           uint64_t bytes) {
    (void)space, (void)address, (void)bytes;
    printf("the user's tool: %s\n", label);
}
