#include "gpu/visible.h"

#include "gpu/driver.h"
#include "gpu/nvml.h"
#include "vramtrack/nvml_abi.h"
#include "vramtrack/options.h"

/* A GPU in MIG mode can be used only through its instances, if it has any. */
static void add_usable(json_t *visible, const json_t *gpus, size_t index) {
    json_t *gpu = json_array_get(gpus, index);
    bool split = !vt_flag(gpu, KEY_mig) && (vt_flag(json_array_get(gpus, index + 1), KEY_mig) ||
                                            vt_nvml_in_mig_mode((unsigned)vt_int(gpu, KEY_index)));
    if (!split)
        json_array_append(visible, gpu);
    while (split && vt_flag(json_array_get(gpus, ++index), KEY_mig))
        json_array_append(visible, json_array_get(gpus, index));
}

/* By number or by a prefix of the UUID. False unless exactly one GPU fits. */
static bool add_named(json_t *visible, const json_t *gpus, const char *name) {
    size_t found = 0, matches = 0;
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *gpu = json_array_get(gpus, i);
        if (vt_parse_count(name) >= 0
                ? vt_parse_count(name) == vt_int(gpu, KEY_index) && !vt_flag(gpu, KEY_mig)
                : strlen(name) > 4 &&
                      !strncasecmp(vt_or(vt_string(gpu, KEY_uuid), ""), name, strlen(name))) {
            found = i;
            matches++;
        }
    }
    if (matches == 1)
        add_usable(visible, gpus, found);
    return matches == 1;
}

/* CUDA numbers GPUs fastest first, and NVML by bus: the same only where the GPUs are alike. NVML
 * also keeps a number for a GPU that cannot be opened, which CUDA does not. */
static bool numbers_agree(const json_t *gpus) {
    bool alike = true, gapless = true;
    int64_t count = 0;
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *gpu = json_array_get(gpus, i);
        if (vt_flag(gpu, KEY_mig))
            continue;
        alike &= vt_is(gpu, KEY_name, vt_string(json_array_get(gpus, 0), KEY_name));
        gapless &= vt_int(gpu, KEY_index) == count++;
    }
    return gapless && (alike || vt_equal(getenv("CUDA_DEVICE_ORDER"), "PCI_BUS_ID"));
}

/* cuInit makes no context. */
static bool ask_driver(json_t *visible, const json_t *gpus) {
    void *driver = dlopen(VT_DRIVER_LIBRARY, RTLD_LAZY);
    CUresult result = driver ? VT_CU(driver, cuInit, (unsigned), 0) : CUDA_ERROR_NOT_FOUND;
    CUuuid uuid;
    for (int ordinal = 0;
         !result && !VT_CU(driver, cuDeviceGetUuid, (CUuuid *, CUdevice), &uuid, ordinal);
         ordinal++) {
        char text[VT_UUID_TEXT];
        vt_nvml_uuid(text, "GPU", uuid.bytes);
        (void)add_named(visible, gpus, text);
    }
    return !result || result == CUDA_ERROR_NO_DEVICE;
}

json_t *vt_visible_gpus(const json_t *gpus) {
    json_t *visible = json_array();
    const char *setting = getenv("CUDA_VISIBLE_DEVICES");
    for (size_t i = 0; !setting && i < json_array_size(gpus); i++)
        if (!vt_flag(json_array_get(gpus, i), KEY_mig))
            add_usable(visible, gpus, i);
    char *rest = setting ? vt_format("%s", setting) : NULL;
    for (char *name; (name = strsep(&rest, ","));) {
        name += strspn(name, " ");
        name[strcspn(name, " ")] = 0;
        if (vt_parse_count(name) >= 0 && !numbers_agree(gpus)) {
            json_array_clear(visible);
            if (ask_driver(visible, gpus))
                break;
            json_decref(visible);
            vt_error("the GPUs differ and the driver did not answer, so the numbers in "
                     "CUDA_VISIBLE_DEVICES are ambiguous: use UUIDs, or set "
                     "CUDA_DEVICE_ORDER=PCI_BUS_ID");
            return NULL;
        }
        if (!add_named(visible, gpus, name))
            break; /* CUDA ignores the rest too */
    }
    return visible;
}
