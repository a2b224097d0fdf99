#ifndef VT_VERSIONS_H
#define VT_VERSIONS_H

#include "convert/conversion.h"

/* The versions of the driver and of the GPU libraries that the process had loaded. */
void vt_convert_versions(struct vt_conversion *conversion);

#endif
