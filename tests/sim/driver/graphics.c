/* Resources of OpenGL and EGL. Each takes a page when it is registered, and another when it is
 * first mapped. */
#include "sim.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

CUresult cuGraphicsGLRegisterBuffer(CUgraphicsResource *out, unsigned buffer, unsigned flags) {
    ENTER(ACTION);
    IN_CONTEXT;
    *out = sim_make(T_RESOURCE, 0, context, context->gpu, OBJECTS, 2 * MIB);
    return 0;
}

TWIN(cuGraphicsGLRegisterBuffer, cuGraphicsGLRegisterImage,
     (CUgraphicsResource * out, unsigned image, unsigned sort, unsigned flags), (out, image, flags))
TWIN(cuGraphicsGLRegisterBuffer, cuGraphicsEGLRegisterImage,
     (CUgraphicsResource * out, void *image, unsigned flags), (out, 0, flags))

CUresult cuGraphicsMapResources(unsigned count, CUgraphicsResource *resources, CUstream stream) {
    ENTER(ACTION);
    for (unsigned i = 0; i < count; i++) {
        NEED(FIND(T_RESOURCE, resources[i]), INVALID_HANDLE);
        sim_resize(resources[i], 4 * MIB);
    }
    return 0;
}

TWIN(cuGraphicsMapResources, cuGraphicsMapResources_ptsz,
     (unsigned count, CUgraphicsResource *resources, CUstream stream), (count, resources, stream))

CUresult cuGraphicsUnregisterResource(CUgraphicsResource resource) {
    ENTER(ACTION);
    NEED(FIND(T_RESOURCE, resource), INVALID_HANDLE);
    sim_destroy(resource);
    return 0;
}
