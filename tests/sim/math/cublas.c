#include "answers.h"

PROPERTY(cublasGetProperty, 9)
ANSWERS(cublasGetVersion_v2, (void *handle, int *out), *out = MAJOR * 10000 + 900)
ANSWERS(cublasGetMathMode, (void *handle, int *out), *out = 0)
ANSWERS(cublasGetPointerMode_v2, (void *handle, int *out), *out = 0)
