#include "answers.h"

PROPERTY(cufftGetProperty, 0)
ANSWERS(cufftCreate, (int *out), *out = 1)
