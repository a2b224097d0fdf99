/* Each thread's stack of open phases. Call these without the lock. */
#ifndef VT_RANGES_H
#define VT_RANGES_H

#include <stdbool.h>
#include <stdint.h>

/* Ranges nest within their `domain`, which is any value that tells sources apart. */
void vt_range_push(const void *domain, const char *name);

/* False if this thread has no open range in the domain. */
bool vt_range_pop(const void *domain);

/* A range that any thread may end, by the number that this returns. */
uint64_t vt_range_start(const char *name);
void vt_range_end(uint64_t number);

#endif
