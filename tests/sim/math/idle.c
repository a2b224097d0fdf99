/* Defines each function in the list IMPORTS, weakly, so that a definition elsewhere wins. */
#include <stdlib.h>

#define WEAK __attribute__((weak))

#define SUCCEEDS(name)                                                                             \
    WEAK long name(void) {                                                                         \
        return 0;                                                                                  \
    }

/* A call of the runtime must not seem to work: it may be one that takes memory. */
#define REFUSES(name)                                                                              \
    WEAK int name(void) {                                                                          \
        return 801; /* cudaErrorNotSupported */                                                    \
    }

/* Frameworks keep workspaces by handle, so handles must differ. */
#define CREATES(name)                                                                              \
    WEAK int name(void **out) {                                                                    \
        static size_t handles;                                                                     \
        *out = (void *)__atomic_add_fetch(&handles, 64, __ATOMIC_RELAXED);                         \
        return 0;                                                                                  \
    }

#define EXPLAINS(name)                                                                             \
    WEAK const char *name(void) {                                                                  \
        return "an error in a simulated library";                                                  \
    }

#include IMPORTS
