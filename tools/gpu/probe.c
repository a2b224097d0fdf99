/* Runs the steps, and compares what the library reports with arithmetic and with NVML. */
#include "gpu/probe.h"

#include <unistd.h>

#include "base/text.h"
#include "gpu/nvml.h"
#include "view/screen.h"
#include "vramtrack.h"
#include "vramtrack/nvml_abi.h"

#define TOLERANCE (2 * VT_MIB)
#define UNKNOWN INT64_MIN

static int64_t reported(int ordinal, const char *kind) {
    struct vramtrack_bytes bytes;
    return vramtrack_usage(vt_equal(kind, "pinned") ? VRAMTRACK_HOST : ordinal, kind, &bytes)
               ? UNKNOWN
               : bytes.current;
}

struct figures {
    int64_t kind, explained; /* the library's */
    int64_t process, device; /* NVML's, asked apart from the library's own meter */
};

/* `uuid` lacks its "GPU" or "MIG". */
static struct figures look(int ordinal, const char *kind, const char *uuid) {
    int64_t footprint = reported(ordinal, "footprint"), rest = reported(ordinal, "unexplained");
    struct figures figures = {reported(ordinal, kind),
                              rest == UNKNOWN ? footprint : footprint - rest, UNKNOWN, UNKNOWN};
    const char *cause;
    json_t *gpus = vt_nvml_gpus(&cause);
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *gpu = json_array_get(gpus, i);
        if (!vt_ends(vt_or(vt_string(gpu, KEY_uuid), ""), uuid))
            continue;
        if (vt_known(gpu, KEY_used))
            figures.device = vt_int(gpu, KEY_used);
        VT_EACH(process, gpu, KEY_processes)
            if (rest != UNKNOWN && vt_int(process, KEY_pid) == getpid() &&
                vt_known(process, KEY_used))
                figures.process = vt_int(process, KEY_used);
    }
    json_decref(gpus);
    return figures;
}

static int64_t change(int64_t before, int64_t after) {
    return before == UNKNOWN || after == UNKNOWN ? UNKNOWN : after - before;
}

static const char *shown(int64_t bytes) {
    return bytes == UNKNOWN ? "unknown" : vt_size((double)bytes);
}

static const char *error_text(const struct vt_probe *probe, CUresult error) {
    const char *text = NULL;
    (void)VT_CU(probe->driver, cuGetErrorString, (CUresult, const char **), error, &text);
    return text ? vt_format("%s (error %u)", text, error) : vt_format("error %u", error);
}

struct tally {
    int wrong, failed, unjudged, by_device;
};

static void run_step(struct vt_probe *probe, const struct vt_probe_step *step, const char *uuid,
                     struct vt_table *table, struct tally *tally) {
    struct figures before = look(probe->ordinal, step->kind, uuid);
    if (!probe->context)
        before.process = 0;
    probe->expected = VT_PROBE_ASK_NVML;
    CUresult result = step->run(probe);
    if (result) {
        bool skipped = result == CUDA_ERROR_NOT_SUPPORTED && probe->context;
        tally->failed += !skipped;
        VT_ROW(table, step->name, step->kind, "", "", "", "",
               skipped ? "not supported" : error_text(probe, result));
        return;
    }
    struct figures after = look(probe->ordinal, step->kind, uuid);
    bool counted = probe->expected != VT_PROBE_ASK_NVML;
    int64_t expected =
        probe->expected == VT_PROBE_ALL_FREED ? change(before.kind, 0) : probe->expected;
    int64_t kind = change(before.kind, after.kind),
            explained = change(before.explained, after.explained);
    bool by_device = after.process == UNKNOWN;
    int64_t nvml =
        by_device ? change(before.device, after.device) : change(before.process, after.process);
    bool miscounted = counted && (kind != expected || kind == UNKNOWN);
    bool compared = nvml != UNKNOWN && explained != UNKNOWN;
    bool agrees = compared && llabs(nvml - explained) <= TOLERANCE;
    /* The whole GPU's figure can only confirm: another process may have moved it. */
    bool differs = compared && !agrees && !by_device;
    tally->wrong += miscounted || differs;
    tally->unjudged += !agrees;
    tally->by_device += by_device;
    const char *verdict = agrees ? "ok" : counted ? "count ok" : "not checked";
    VT_ROW(table, step->name, step->kind, counted ? shown(expected) : "-", shown(kind),
           shown(explained), shown(nvml),
           miscounted ? "WRONG"
           : differs  ? "DIFFERS"
                      : verdict);
}

/* Says what is missing, if anything, and else prints the heading. */
static bool find_gpu(struct vt_probe *probe, char uuid_text[VT_UUID_TEXT]) {
    void *driver = probe->driver = dlopen(VT_DRIVER_LIBRARY, RTLD_LAZY);
    if (!driver)
        return vt_error("no NVIDIA driver: " VT_DRIVER_LIBRARY " was not found");
    CUresult result = VT_CU(driver, cuInit, (unsigned), 0);
    if (result == CUDA_ERROR_STUB_LIBRARY)
        return vt_error("no NVIDIA driver: the " VT_DRIVER_LIBRARY
                        " that was found is the toolkit's "
                        "stub; take its folder out of LD_LIBRARY_PATH");
    if (result)
        return vt_error("no usable GPU: the driver is there, but cuInit failed: %s%s",
                        error_text(probe, result),
                        getenv("CUDA_VISIBLE_DEVICES") ? "; CUDA_VISIBLE_DEVICES is set" : "");
    int version = 0, count = 0, ordinal = probe->ordinal;
    char name[128] = "";
    CUuuid uuid = {0};
    (void)VT_CU(driver, cuDeviceGetCount, (int *), &count);
    if (VT_CU(driver, cuDeviceGetName, (char *, int, CUdevice), name, sizeof name - 1, ordinal))
        return vt_error("there is no GPU %d: CUDA sees %d", ordinal, count);
    if (VT_CU(driver, cuDeviceGetUuid_v2, (CUuuid *, CUdevice), &uuid, ordinal))
        (void)VT_CU(driver, cuDeviceGetUuid, (CUuuid *, CUdevice), &uuid, ordinal);
    vt_nvml_uuid(uuid_text, "", uuid.bytes);
    (void)VT_CU(driver, cuDriverGetVersion, (int *), &version);
    vt_paragraph(stdout,
                 vt_format("vramtrack %s doctor: GPU %d, %s, driver %s, CUDA %d.%d", VT_VERSION,
                           ordinal, name, vt_or(vt_nvml_driver_version(), "unknown"),
                           version / 1000, version % 1000 / 10));
    return true;
}

int vt_probe(int ordinal) {
    struct vt_probe probe = {.ordinal = ordinal};
    char uuid[VT_UUID_TEXT];
    if (!vramtrack_active())
        vt_error("the library could not be preloaded");
    if (!vramtrack_active() || !find_gpu(&probe, uuid))
        return VT_EXIT_CANNOT_JUDGE;

    struct vt_table table = {.alignment = "llrrrrl"};
    struct tally tally = {0};
    VT_ROW(&table, "step", "kind", "expected", "reported", "all kinds", "NVML");
    for (const struct vt_probe_step *step = vt_probe_steps;
         step->name && (step == vt_probe_steps || probe.context); step++)
        run_step(&probe, step, uuid, &table, &tally);
    putchar('\n');
    vt_table_print(stdout, &table);
    putchar('\n');
    if (tally.wrong)
        vt_paragraph(stdout, "Some figures are off. WRONG: a call was miscounted. DIFFERS: NVML "
                             "moved by over 2 MiB more or less than all kinds did, and reports "
                             "show that as unexplained. Please post this table in a bug report.");
    else if (tally.failed)
        vt_paragraph(
            stdout, "Some CUDA calls failed, so not everything could be checked. Is the GPU full?");
    else if (tally.unjudged)
        vt_paragraph(stdout,
                     "The counts are right, but could not all be compared with NVML. It has "
                     "no figure for this process here (a container, WSL, or no NVML), and "
                     "other processes move the one for the whole GPU.");
    else if (tally.by_device)
        vt_paragraph(stdout, "NVML has no figure for this process here (a container or WSL), so "
                             "that column is for the whole GPU. Reports will mark measured sizes "
                             "as estimates, and cannot show what is unexplained.");
    return tally.wrong                      ? VT_EXIT_NO
           : tally.failed || tally.unjudged ? VT_EXIT_CANNOT_JUDGE
                                            : VT_EXIT_OK;
}
