#include "command/gate_flags.h"

void vt_gate_flag(int key, struct vt_reading *reading, int argc) {
    if (!reading->suppressions)
        reading->suppressions = vt_keep((size_t)argc * sizeof(char *));
    if (key == 'a')
        reading->allowed |= 1U << vt_choice_flag();
    else if (key == 'S')
        reading->suppressions[reading->suppression_count++] = optarg;
    else
        (void)vt_row_flag(key);
}
