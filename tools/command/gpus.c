#include "base/text.h"
#include "command/commands.h"
#include "gpu/nvml.h"
#include "gpu/visible.h"
#include "view/screen.h"

static const char *mebibytes(const json_t *object, const char *key) {
    return vt_known(object, key) ? vt_format("%.0f MiB", vt_real(object, key) / VT_MIB) : "unknown";
}

static void print_table(const json_t *gpus) {
    struct vt_table table = {.alignment = "rlrrrl"};
    VT_ROW(&table, "GPU", "name", "total", "used", "free", "UUID");
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *gpu = json_array_get(gpus, i);
        VT_ROW(&table,
               vt_flag(gpu, KEY_mig) ? "MIG" : vt_format("%lld", (long long)vt_int(gpu, KEY_index)),
               vt_string(gpu, KEY_name), mebibytes(gpu, KEY_total), mebibytes(gpu, KEY_used),
               mebibytes(gpu, KEY_free), vt_string(gpu, KEY_uuid));
        VT_EACH(process, gpu, KEY_processes)
            VT_ROW(&table, "", vt_format("  pid %lld", (long long)vt_int(process, KEY_pid)), "",
                   mebibytes(process, KEY_used));
    }
    vt_table_print(stdout, &table);
}

static int pick(const json_t *gpus, int64_t bytes) {
    json_t *visible = vt_visible_gpus(gpus);
    if (!visible)
        return VT_EXIT_CANNOT_JUDGE;
    const json_t *best = NULL;
    for (size_t i = 0; i < json_array_size(visible); i++) {
        const json_t *gpu = json_array_get(visible, i);
        if (vt_known(gpu, KEY_free) && vt_known(gpu, KEY_uuid) &&
            (!best || vt_int(gpu, KEY_free) > vt_int(best, KEY_free)))
            best = gpu;
    }
    int status = VT_EXIT_NO;
    if (best && vt_int(best, KEY_free) >= bytes) {
        puts(vt_printable(vt_string(best, KEY_uuid)));
        status = VT_EXIT_OK;
    } else if (best) {
        vt_error("no GPU has %s free; the freest has %s", vt_size((double)bytes),
                 vt_size(vt_real(best, KEY_free)));
    } else if (json_array_size(visible)) {
        vt_error("NVML does not give the free memory of any visible GPU");
        status = VT_EXIT_CANNOT_JUDGE;
    } else {
        vt_error("no GPU is visible");
    }
    json_decref(visible);
    return status;
}

static int show_gpus(int argc, char **argv) {
    bool json = false;
    int64_t wanted = -1;
    for (int flag; (flag = vt_next_flag(&vt_gpus_command, argc, argv)) != -1;) {
        json |= flag == 'j';
        if (flag == 'p')
            wanted = vt_size_flag();
    }
    vt_no_operands(argc, argv);
    if (json && wanted >= 0)
        vt_usage_error("give --json or --pick, not both");

    const char *cause;
    json_t *gpus = vt_nvml_gpus(&cause), *all = json_pack("{so?}", KEY_gpus, gpus);
    int status = VT_EXIT_OK;
    if (!gpus) {
        vt_error("%s", cause);
        status = VT_EXIT_CANNOT_JUDGE;
    } else if (wanted >= 0) {
        status = pick(gpus, wanted);
    } else if (json) {
        json_dumpf(all, stdout, JSON_INDENT(2));
        putchar('\n');
    } else {
        print_table(gpus);
    }
    json_decref(all);
    return status;
}

static const struct vt_flag_row flags[] = {
    {'j', "json", NULL, "as JSON, in bytes"},
    {'p', "pick", "SIZE",
     "print the UUID of the freest GPU that has SIZE free (such as 10GiB), within "
     "CUDA_VISIBLE_DEVICES if that is set; exit 1 if there is none"},
    {0},
};

const struct vt_command vt_gpus_command = {
    .name = "gpus",
    .summary = "show each GPU's free memory, or pick one; makes no context",
    .description = "Shows each GPU's memory and processes, from NVML. Makes no context.",
    .flags = flags,
    .run = show_gpus,
};
