/* Pools of the program's own, which tell us of their blocks through vramtrack.h. These return its
 * results. */
#ifndef VT_OWN_H
#define VT_OWN_H

#include <stddef.h>

int vt_own_add(const char *name, int ordinal, const void *address, size_t bytes, const char *label);
int vt_own_remove(const char *name, const void *address);

#endif
