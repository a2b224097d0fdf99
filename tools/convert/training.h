/* What a ledger says of a model: layers, operators, passes, and what tensors are for. */
#ifndef VT_CONVERT_TRAINING_H
#define VT_CONVERT_TRAINING_H

#include "convert/conversion.h"

/* Adds `layer`, `operator` and `pass`, where they are known, to a site or a failure whose stack is
 * `stack`, from the record at `ref`. Returns its forward stack, which is empty if it has none. */
struct vt_stack vt_convert_place_in_model(struct vt_conversion *conversion, json_t *json,
                                          vt_ref ref, struct vt_stack stack);

/* Adds the categories to the sites, the devices and the host. Call it once all those are there. */
void vt_convert_categories(struct vt_conversion *conversion);

#endif
