/* Like TensorFlow, this library defines a driver function itself, and loads the driver in it. */
#include <dlfcn.h>

int cuInit(unsigned flags) {
    int (*real)(unsigned) = (int (*)(unsigned))dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuInit");
    return real(flags);
}

int start(void) {
    return cuInit(0);
}
