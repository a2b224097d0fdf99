/* The few functions of the math libraries whose answers a framework reads. */
#ifndef SIM_ANSWERS_H
#define SIM_ANSWERS_H

#include <stddef.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

/* A function that succeeds after it has evaluated `...`. */
#define ANSWERS(name, parameters, ...)                                                             \
    int name parameters {                                                                          \
        __VA_ARGS__;                                                                               \
        return 0;                                                                                  \
    }

/* The library's version, by parts: 0 asks for the major one. */
#define PROPERTY(name, minor)                                                                      \
    ANSWERS(name, (int part, int *out), *out = part == 0 ? MAJOR : part == 1 ? (minor) : 0)

#endif
