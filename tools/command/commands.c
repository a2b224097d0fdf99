#include "command/commands.h"

// clang-format off
const struct vt_command *const vt_commands[] = {
    &vt_run_command,
    &vt_report_command,
    &vt_diff_command,
    &vt_check_command,
    &vt_baseline_command,
    &vt_top_command,
    &vt_serve_command,
    &vt_kernel_command,
    &vt_gpus_command,
    &vt_doctor_command,
    &vt_cell_command,
    &vt_verdict_command,
    &vt_finish_command,
    &vt_snapshot_command,
    &vt_place_command,
    &vt_probe_command,
    NULL,
};
// clang-format on
