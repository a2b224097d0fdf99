#include "answers.h"

enum { MINOR = 99, RESULT_SIZE = 48 /* of cudnnConvolutionFwdAlgoPerf_t and its like */ };

PROPERTY(cudnnGetProperty, MINOR)

size_t cudnnGetVersion(void) {
    return MAJOR * 10000 + MINOR * 100;
}

size_t cudnnGetCudartVersion(void) {
    return 13000;
}

ANSWERS(cudnnBackendCreateDescriptor, (int type, void **out), *out = out)

/* Each convolution has one algorithm, which needs no workspace. Only the API of cuDNN 7 is served.
 */
#define SHAPES void *handle, void *input, void *filter, void *convolution, void *output
#define FINDS(name, ...) ANSWERS(name, __VA_ARGS__, memset(results, 0, RESULT_SIZE), *found = 1)
#define CONVOLUTION(pass)                                                                          \
    FINDS(cudnnGetConvolution##pass##Algorithm_v7,                                                 \
          (SHAPES, int wanted, int *found, void *results))                                         \
    FINDS(cudnnFindConvolution##pass##AlgorithmEx,                                                 \
          (SHAPES, void *x, void *w, void *y, int wanted, int *found, void *results))              \
    ANSWERS(cudnnGetConvolution##pass##WorkspaceSize, (SHAPES, int algorithm, size_t *out),        \
            *out = 0)
CONVOLUTION(Forward)
CONVOLUTION(BackwardData)
CONVOLUTION(BackwardFilter)

#define NORM void *handle, int mode, int operations, void *a, void *b
ANSWERS(cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize,
        (NORM, void *c, void *d, void *activation, size_t *out), *out = 0)
ANSWERS(cudnnGetBatchNormalizationBackwardExWorkspaceSize,
        (NORM, void *c, void *d, void *e, void *f, void *activation, size_t *out), *out = 0)
ANSWERS(cudnnGetBatchNormalizationTrainingExReserveSpaceSize, (NORM, size_t *out), *out = 0)
