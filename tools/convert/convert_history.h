/* What the sites held over time: their growth, and the holders at each moment. */
#ifndef VT_CONVERT_HISTORY_H
#define VT_CONVERT_HISTORY_H

#include "convert/conversion.h"

/* Call it once the sites, the devices and the phases have been converted. */
void vt_convert_history(struct vt_conversion *conversion);

#endif
