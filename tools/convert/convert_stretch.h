/* The latest stretch that was measured on its own, such as a notebook's cell. */
#ifndef VT_CONVERT_STRETCH_H
#define VT_CONVERT_STRETCH_H

#include "convert/conversion.h"

/* Adds `stretch` to the process and to the sites that changed in it. The sites must still be in the
 * ledger's order. */
void vt_convert_stretch(struct vt_conversion *conversion);

#endif
