#include "answers.h"

enum { RESULT_SIZE = 96 }; /* of cublasLtMatmulHeuristicResult_t */

size_t cublasLtGetVersion(void) {
    return MAJOR * 10000 + 900;
}

/* There is one algorithm, which needs no workspace. */
ANSWERS(cublasLtMatmulAlgoGetHeuristic,
        (void *handle, void *operation, void *a, void *b, void *c, void *d, void *preference,
         int wanted, void *results, int *found),
        memset(results, 0, RESULT_SIZE), *found = 1)
