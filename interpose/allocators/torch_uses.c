/* A tensor starts as `other`, and each of these moves it, with its past:
 *
 *   parameters   nn.Parameter wraps it, or it replaces a parameter's data
 *   gradients    a backward pass leaves it in a parameter's `grad`
 *   optimizer    an optimizer makes it
 *   activations  autograd records it or saves it, or a backward pass drops its last reference
 *   temporary    it is freed within the forward pass, backward pass or step that made it
 *
 * So what stays `other` is what no pass made, such as a batch or a buffer, and what outlives its
 * pass with no part in autograd, such as cuBLAS's workspace or a cache of keys and values. */
#include "allocators/torch_uses.h"

#include "ledger/categories.h"
#include "stack/stack.h"

/* The clock ticks when a thread goes on to another pass. */
static VT_PER_PROCESS uint32_t now, backward_began;
static VT_PER_PROCESS int backward_passes;
static VT_PER_PROCESS bool any_module;

static __thread struct {
    enum vt_pass pass;
    uint32_t began;
} latest __attribute__((tls_model("initial-exec")));

static bool born_since(const struct vt_block *block, uint32_t time) {
    return (int32_t)(block->use.born - time) >= 0;
}

static void begin_pass(enum vt_pass pass) {
    latest.pass = pass;
    latest.began = ++now;
}

void vt_torch_backward_begins(void) {
    begin_pass(VT_PASS_BACKWARD);
    if (!backward_passes++)
        backward_began = now;
}

void vt_torch_backward_ends(void) {
    /* A child that was forked within a pass has not seen it begin. */
    backward_passes -= backward_passes > 0;
}

static bool is_in_its_pass(const struct vt_block *block) {
    enum vt_pass pass = block->use.pass;
    if (pass == VT_PASS_BACKWARD)
        return (backward_passes || vt_stack_node.running) && born_since(block, backward_began);
    if (pass != latest.pass || !born_since(block, latest.began))
        return false;
    if (pass == VT_PASS_OPTIMIZER)
        return vt_stack_within(VT_LANDMARK_STEP);
    return pass == VT_PASS_FORWARD &&
           (vt_stack_within(VT_LANDMARK_MODULE_CALL) || vt_stack_within(VT_LANDMARK_FUNCTION));
}

static enum vt_category category_when_freed(const struct vt_block *block) {
    switch (block->use.category) {
    case VT_CATEGORY_OPTIMIZER:
        return is_in_its_pass(block) ? VT_CATEGORY_TEMPORARY : VT_CATEGORY_OPTIMIZER;
    case VT_CATEGORY_ACTIVATIONS:
        if (!block->use.saved && !vt_stack_node.running && born_since(block, backward_began))
            return VT_CATEGORY_TEMPORARY;
        /* One that was saved may still go early, for checkpointing saves and then drops it. */
        return block->use.pass == VT_PASS_FORWARD && is_in_its_pass(block)
                   ? VT_CATEGORY_TEMPORARY
                   : VT_CATEGORY_ACTIVATIONS;
    case VT_CATEGORY_OTHER:
        if (is_in_its_pass(block))
            return VT_CATEGORY_TEMPORARY;
        return vt_stack_node.running && block->use.pass != VT_PASS_BACKWARD
                   ? VT_CATEGORY_ACTIVATIONS
                   : VT_CATEGORY_OTHER;
    default:
        return block->use.category;
    }
}

void vt_torch_counted(struct vt_block *block, int sign) {
    if (sign < 0) {
        vt_category_set(block, category_when_freed(block));
        vt_category_leave(block);
        return;
    }
    enum vt_pass pass = vt_stack_pass();
    if (pass != latest.pass)
        begin_pass(pass);
    any_module |= pass == VT_PASS_FORWARD;
    block->use = (struct vt_block_use){.born = now, .pass = pass};
    if (pass == VT_PASS_OPTIMIZER)
        vt_category_set(block, VT_CATEGORY_OPTIMIZER);
}

void vt_torch_is_parameter(struct vt_block *block) {
    if (!block)
        return;
    any_module = true;
    vt_category_set(block, VT_CATEGORY_PARAMETERS);
}

/* A tensor that is not in the books is on the CPU, or empty. What takes its place is as a rule a
 * parameter on its way to a GPU: a module moves its buffers by other means. */
void vt_torch_replaces(struct vt_block *data, const struct vt_block *former) {
    if (!former || former->use.category == VT_CATEGORY_PARAMETERS)
        vt_torch_is_parameter(data);
    else if (data && former->use.category == VT_CATEGORY_GRADIENTS)
        vt_category_set(data, VT_CATEGORY_GRADIENTS);
}

/* A view shares its block, so a view of a parameter must leave that as it is. A step may call back
 * and run the model, and what autograd records there is no state of the optimizer's. */
void vt_torch_is_recorded(struct vt_block *block) {
    if (block &&
        (block->use.category == VT_CATEGORY_OTHER || block->use.category == VT_CATEGORY_OPTIMIZER))
        vt_category_set(block, VT_CATEGORY_ACTIVATIONS);
}

void vt_torch_is_saved(struct vt_block *block, bool is_result) {
    if (!block)
        return;
    block->use.saved = true;
    if (is_result || block->use.pass == VT_PASS_FORWARD)
        vt_torch_is_recorded(block);
}

/* A program with no modules trains plain tensors. In any other, a plain tensor that requires a
 * gradient is an input; and in a nested pass it is a checkpoint's. */
void vt_torch_accumulated(struct vt_block *leaf, struct vt_block *gradient) {
    if (leaf && !any_module && backward_passes == 1 && leaf->use.pass == VT_PASS_NONE)
        vt_category_set(leaf, VT_CATEGORY_PARAMETERS);
    if (leaf && gradient && leaf->use.category == VT_CATEGORY_PARAMETERS)
        vt_category_set(gradient, VT_CATEGORY_GRADIENTS);
}
