#ifndef VT_NVTX_H
#define VT_NVTX_H

/* Finds the next getenv. For the constructor: getenv itself may be called too early for that. */
void vt_nvtx_start(void);

#endif
