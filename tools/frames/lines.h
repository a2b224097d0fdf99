/* Files, lines and inlined calls, from one module's DWARF. */
#ifndef VT_LINES_H
#define VT_LINES_H

#include <elfutils/libdw.h>

#include "frames/place.h"

/* NULL for NULL. */
struct vt_lines *vt_lines(Dwarf *dwarf);

/* Fills the places of an address, innermost first, and returns how many were inlined. The place
 * that follows those is left without its function. */
size_t vt_lines_find(struct vt_lines *lines, Dwarf_Addr address,
                     struct vt_place places[VT_INLINE_DEPTH]);

#endif
