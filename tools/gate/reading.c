#include "gate/reading.h"

#include "load/suppressions.h"

bool vt_apply_suppressions(json_t *report, const struct vt_reading *reading) {
    for (int i = 0; i < reading->suppression_count; i++)
        if (!vt_load_suppressions(report, reading->suppressions[i]))
            return false;
    return true;
}
