/* What the ledger keeps about a model: where in its passes a stack was, and what tensors are for.
 */
#ifndef VRAMTRACK_CATEGORIES_H
#define VRAMTRACK_CATEGORIES_H

#include "vramtrack/ledger.h"

enum vt_pass { VT_PASS_NONE, VT_PASS_FORWARD, VT_PASS_BACKWARD, VT_PASS_OPTIMIZER, VT_PASSES };

/* A flag of a stack record: a struct vt_stack_model follows its frames. */
enum { VT_STACK_IN_MODEL = 4 };

struct vt_stack_model {
    vt_ref layer;   /* the class of the innermost module */
    vt_ref forward; /* in a backward pass: the stack that recorded the running node */
    uint32_t pass;
};

enum vt_category {
    VT_CATEGORY_OTHER,
    VT_CATEGORY_PARAMETERS,
    VT_CATEGORY_GRADIENTS,
    VT_CATEGORY_OPTIMIZER,
    VT_CATEGORY_ACTIVATIONS,
    VT_CATEGORY_TEMPORARY,
    VT_CATEGORIES
};

/* The bytes of one site of tensors, split by category. The places of VT_CATEGORY_OTHER are unused:
 * it is the rest of the site's own figure. A site with no such record has nothing else. */
struct vt_categories_record {
    struct vt_record head;
    vt_ref site;
    uint32_t unused;
    /* `at_max` is the split at the tensors' peak if this is the account's stamp of that peak.
     * Otherwise nothing has changed since the peak, and `current` is. */
    uint64_t stamp;
    int64_t current[VT_CATEGORIES], at_max[VT_CATEGORIES], total[VT_CATEGORIES];
};

#endif
