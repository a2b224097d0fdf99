#ifndef VT_KOKKOS_H
#define VT_KOKKOS_H

#include <stdbool.h>

/* Kokkos names its tool by the first since release 3.7, and by the second before. */
#define VT_KOKKOS_VARIABLE "KOKKOS_TOOLS_LIBS"
#define VT_KOKKOS_OLD_VARIABLE "KOKKOS_PROFILE_LIBRARY"

/* Called when `caller` asks for a variable, and both of those above are unset. If that is Kokkos
 * asking for its tool, this sees to it that we learn the labels of views. Returns whether Kokkos
 * has to be answered with this library's path for that. */
bool vt_kokkos_wants_tool(const char *variable, const void *caller);

#endif
