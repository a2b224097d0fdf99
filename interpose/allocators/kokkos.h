#ifndef VT_KOKKOS_H
#define VT_KOKKOS_H

#include <stdbool.h>

/* Kokkos names its tool by the first since release 3.7, and by the second before. */
#define VT_KOKKOS_VARIABLE "KOKKOS_TOOLS_LIBS"
#define VT_KOKKOS_OLD_VARIABLE "KOKKOS_PROFILE_LIBRARY"

/* Whether `caller` is a Kokkos that asks by this variable for its tool, and that can take this
 * library as one without the program noticing. Both variables must be unset. */
bool vt_kokkos_wants_tool(const char *variable, const void *caller);

#endif
