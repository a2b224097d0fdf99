#include "answers.h"

ANSWERS(ncclGetVersion, (int *out), *out = 22809)
