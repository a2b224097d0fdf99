/* Every program compiles to the same few bytes. */
#include "answers.h"

ANSWERS(nvrtcVersion, (int *major, int *minor), *major = MAJOR, *minor = 0)
ANSWERS(nvrtcGetCUBINSize, (void *program, size_t *out), *out = sizeof "code")
ANSWERS(nvrtcGetCUBIN, (void *program, char *out), memcpy(out, "code", sizeof "code"))
ANSWERS(nvrtcGetPTXSize, (void *program, size_t *out), nvrtcGetCUBINSize(program, out))
ANSWERS(nvrtcGetPTX, (void *program, char *out), nvrtcGetCUBIN(program, out))
