/* What a framework's tensors are for, as the ledger keeps it. */
#ifndef VRAMTRACK_CATEGORIES_H
#define VRAMTRACK_CATEGORIES_H

#include "vramtrack/ledger.h"

enum vt_category {
    VT_CATEGORY_OTHER,
    VT_CATEGORY_PARAMETERS,
    VT_CATEGORY_GRADIENTS,
    VT_CATEGORY_OPTIMIZER,
    VT_CATEGORY_ACTIVATIONS,
    VT_CATEGORY_TEMPORARY,
    VT_CATEGORIES
};

/* The bytes of one site of tensors, split by category. */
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
