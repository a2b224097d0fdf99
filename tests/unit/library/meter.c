#include "meter.h"

#include "meter/nvml.h"

int64_t meter_shows;

bool vt_nvml_find(struct vt_device *device) {
    device->nvml = &meter_shows;
    return true;
}

void vt_nvml_process(struct vt_device *device, const struct vt_usage *known,
                     struct vt_usage *usage) {
    (void)device, (void)known;
    usage->process = meter_shows;
    usage->id = meter_shows == SILENT ? 0 : OUR_ID;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the header fixes the types. */
bool vt_nvml_memory(struct vt_device *device, int64_t *used, int64_t *free_bytes) {
    (void)device, (void)used, (void)free_bytes;
    return false;
}
