/* Hooks on autograd, which tell what a tensor is for and which line a backward pass works for.
 *
 * Each stands alone: a release that lacks one never calls it, and loses only what that one tells.
 * They read, and pass every argument on unchanged. Exceptions pass through them. */
#include <errno.h>

#include "allocators/torch_objects.h"
#include "allocators/torch_route.h"
#include "allocators/torch_uses.h"
#include "base/settings.h"
#include "ledger/store.h"
#include "process/activate.h"
#include "stack/stack.h"

static bool following(void) {
    return vt_active() && vt_tracking() && !vt_self.busy &&
           vt_option(VT_OPTION_TENSORS) != VT_TENSORS_OFF;
}

/* Our own work goes between these two, so that a signal handler's call of CUDA passes through. */
static int enter(void) {
    vt_self.busy = true;
    return errno;
}

static void leave(const int *error) {
    errno = *error;
    vt_self.busy = false;
}

#define OUR_OWN_WORK __attribute__((cleanup(leave))) const int error = enter()

static void note_parameter(vt_torch_tensor tensor, const void *library) {
    OUR_OWN_WORK;
    uint64_t storage = vt_torch_storage(tensor, library);
    if (!storage || vt_stack_innermost_landmark() != VT_LANDMARK_PARAMETER || !vt_lock())
        return;
    vt_torch_is_parameter(vt_torch_block(storage));
    vt_unlock();
}

/* nn.Parameter calls this for a frozen parameter too. */
void vt_torch_set_requires_grad(vt_torch_tensor tensor, bool wanted) {
    __typeof__(&vt_torch_set_requires_grad) real = VT_TORCH_REAL(vt_torch_set_requires_grad);
    if (following())
        note_parameter(tensor, real);
    real(tensor, wanted);
}

static void note_data(vt_torch_tensor tensor, vt_torch_tensor data, const void *library) {
    OUR_OWN_WORK;
    uint64_t former = vt_torch_storage(tensor, library), storage = vt_torch_storage(data, library);
    if (!vt_lock())
        return;
    vt_torch_replaces(vt_torch_block(storage), vt_torch_block(former));
    vt_unlock();
}

void vt_torch_set_data(const vt_torch_tensor *tensor, const vt_torch_tensor *data) {
    __typeof__(&vt_torch_set_data) real = VT_TORCH_REAL(vt_torch_set_data);
    if (following())
        note_data(*tensor, *data, real);
    real(tensor, data);
}

static void note_saved(vt_torch_tensor tensor, bool is_output, const void *library) {
    OUR_OWN_WORK;
    uint64_t storage = vt_torch_storage(tensor, library);
    if (!storage || !vt_lock())
        return;
    vt_torch_is_saved(vt_torch_block(storage), is_output);
    vt_unlock();
}

void vt_torch_save(void *saved, const vt_torch_tensor *tensor, bool is_output,
                   bool in_place_on_view) {
    __typeof__(&vt_torch_save) real = VT_TORCH_REAL(vt_torch_save);
    if (following())
        note_saved(*tensor, is_output, real);
    real(saved, tensor, is_output, in_place_on_view);
}

static void note_node(vt_torch_tensor tensor, const void *node, const void *library) {
    OUR_OWN_WORK;
    uint64_t storage = vt_torch_storage(tensor, library);
    vt_ref stack = vt_stack_of_line();
    if (!stack || !vt_lock())
        return;
    vt_torch_node_keep(node, stack);
    vt_torch_is_recorded(vt_torch_block(storage));
    vt_unlock();
}

/* An edge begins with the node that it leads to. */
void vt_torch_set_edge(const vt_torch_tensor *tensor, void **edge) {
    __typeof__(&vt_torch_set_edge) real = VT_TORCH_REAL(vt_torch_set_edge);
    if (following() && *edge)
        note_node(*tensor, *edge, real);
    real(tensor, edge);
}

/* The calls of backward() that are running, less those from within a node. A node that no line
 * recorded, such as a leaf's, is charged to that call if it is clear which. Locked. */
static VT_PER_PROCESS struct {
    unsigned count;
    vt_ref stack;       /* 0 if they differ */
    vt_ref latest_node; /* the stack of the last node that had one, which serves otherwise */
    bool keep_graph;    /* some pass has asked for that since the first of them began */
} callers;

struct backward {
    bool begun, outermost;
};

static struct backward begin_backward(bool keep_graph) {
    OUR_OWN_WORK;
    struct backward backward = {true, !vt_stack_node.running};
    vt_ref stack = backward.outermost ? vt_stack_of_line() : 0;
    if (!vt_lock())
        return (struct backward){0};
    callers.keep_graph = keep_graph || (callers.count && callers.keep_graph);
    if (backward.outermost)
        callers.stack = !callers.count++ || callers.stack == stack ? stack : 0;
    vt_torch_backward_begins();
    vt_unlock();
    return backward;
}

static void end_backward(const struct backward *backward) {
    if (!backward->begun)
        return;
    OUR_OWN_WORK;
    if (!vt_lock())
        return;
    if (backward->outermost && callers.count && !--callers.count)
        vt_torch_nodes_age();
    vt_torch_backward_ends();
    vt_unlock();
}

struct vt_torch_vector vt_torch_backward(void *engine, const void *roots, const void *inputs,
                                         bool keep_graph, bool create_graph, bool accumulate,
                                         const void *outputs) {
    __typeof__(&vt_torch_backward) real = VT_TORCH_REAL(vt_torch_backward);
    __attribute__((cleanup(end_backward), unused)) const struct backward backward =
        following() ? begin_backward(keep_graph) : (struct backward){0};
    return real(engine, roots, inputs, keep_graph, create_graph, accumulate, outputs);
}

/* A leaf's node asks the leaf for the place of its gradient. The node holds the leaf, so both can
 * still be read when it has run. */
static __thread struct leaf {
    bool awaited;
    vt_torch_tensor tensor, *gradient;
} leaf __attribute__((tls_model("initial-exec")));

static struct vt_torch_code engine_code;
static const char *leaf_type; /* the virtual functions of a leaf's node; set after engine_code */

VT_RARE static void meet_engine(const void *library) {
    enum { VIRTUAL_FUNCTIONS = 16 };
    static bool met;
    if (__atomic_exchange_n(&met, true, __ATOMIC_ACQ_REL))
        return;
    const char *table = vt_torch_symbol(library, "_ZTVN5torch8autograd14AccumulateGradE");
    engine_code = vt_torch_code_at(library);
    VT_STORE(leaf_type, table ? table + VIRTUAL_FUNCTIONS : NULL);
}

/* A hook of the user's may ask too, from another library, and about a tensor that it then frees. */
vt_torch_tensor *vt_torch_mutable_grad(vt_torch_tensor tensor) {
    vt_torch_tensor *gradient = VT_TORCH_REAL(vt_torch_mutable_grad)(tensor);
    if (leaf.awaited && (uintptr_t)VT_CALLER - engine_code.start < engine_code.size)
        leaf = (struct leaf){false, tensor, gradient};
    return gradient;
}

static void begin_node(const void *node, const void *library) {
    OUR_OWN_WORK;
    if (!VT_LOAD(leaf_type))
        meet_engine(library);
    leaf = (struct leaf){.awaited = *(const char *const *)node == VT_LOAD(leaf_type)};
    if (!vt_lock())
        return;
    vt_ref recorded =
        leaf.awaited ? 0 : vt_torch_node_stack(node, callers.count && !callers.keep_graph);
    callers.latest_node = recorded ?: callers.latest_node;
    vt_stack_node = (struct vt_stack_node){
        true, recorded ?: (callers.count && callers.stack ? callers.stack : callers.latest_node),
        vt_store_header->pid};
    vt_unlock();
}

static void note_gradient(const void *library) {
    OUR_OWN_WORK;
    uint64_t storage = vt_torch_storage(leaf.tensor, library);
    uint64_t gradient = vt_torch_storage(*leaf.gradient, library);
    if (!vt_lock())
        return;
    vt_torch_accumulated(vt_torch_block(storage), vt_torch_block(gradient));
    vt_unlock();
}

/* A node may run a backward pass of its own, as a checkpoint's does. */
struct outer_node {
    struct vt_stack_node node;
    struct leaf leaf;
};

static void end_node(const struct outer_node *outer) {
    vt_stack_node = outer->node;
    leaf = outer->leaf;
}

void vt_torch_run_node(void *engine, void *task, void *node, void *inputs, const void *queue) {
    __typeof__(&vt_torch_run_node) real = VT_TORCH_REAL(vt_torch_run_node);
    __attribute__((cleanup(end_node), unused))
    const struct outer_node outer = {vt_stack_node, leaf};
    if (following())
        begin_node(node, real);
    real(engine, task, node, inputs, queue);
    if (leaf.gradient && following())
        note_gradient(real);
}
