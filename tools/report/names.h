/* Names of functions, shortened to what their authors wrote. Results live until the end. */
#ifndef VT_NAMES_H
#define VT_NAMES_H

#include "report/model.h"

/* A native function's name without template arguments, parameters, hashes and the namespaces that
 * only carry a version: "thrust::device_vector::resize", "grid::refine" for Fortran's
 * __grid_MOD_refine. */
const char *vt_readable(const char *function);

/* The same for a frame of any language, or "app+0x1234" where there is no symbol. */
const char *vt_readable_frame(const json_t *frame);

/* "resize" for "thrust::device_vector::resize". */
const char *vt_unqualified(const char *readable);

bool vt_is_constructor(const char *readable);

/* "empty" or "__add__" for the function through which Python calls a Cython function of that name;
 * NULL for any other. A constructor or a callable object is called after its class. */
const char *vt_cython_name(const char *function);

/* The kernel that one of nvcc's or clang's launch stubs launches; NULL for any other function. */
const char *vt_stub_kernel(const char *function);

#endif
