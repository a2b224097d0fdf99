#include "process/identity.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/base.h"
#include "base/settings.h"
#include "ledger/store.h"
#include "ledger/text.h"

/* The only variables that a report shows. */
static const char *const shown[] = {"CUDA_MODULE_LOADING",
                                    "CUDA_MODULE_DATA_LOADING",
                                    "CUDA_MPS_PINNED_DEVICE_MEM_LIMIT",
                                    "CUPY_GPU_MEMORY_LIMIT",
                                    "PYTORCH_CUDA_ALLOC_CONF",
                                    "PYTORCH_ALLOC_CONF",
                                    "PYTORCH_NO_CUDA_MEMORY_CACHING",
                                    "XLA_PYTHON_CLIENT_PREALLOCATE",
                                    "XLA_PYTHON_CLIENT_MEM_FRACTION",
                                    "XLA_PYTHON_CLIENT_ALLOCATOR",
                                    "XLA_CLIENT_MEM_FRACTION",
                                    "TF_FORCE_GPU_ALLOW_GROWTH",
                                    "TF_GPU_ALLOCATOR"};

/* Innermost launcher first: srun may start torchrun. Slurm's size is the step's, for a batch script
 * that runs one process has SLURM_NTASKS too. */
static const struct {
    const char *rank, *size;
} launchers[] = {
    {"RANK", "WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},
    {"PMIX_RANK", "SLURM_STEP_NUM_TASKS"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
};

static bool has(const char *variable, const char *part) {
    const char *value = getenv(variable);
    return value && strstr(value, part);
}

/* With its cache turned off PyTorch tells of no tensor, so they are unknown. */
static bool torch_reports_tensors(void) {
    return !has("PYTORCH_NO_CUDA_MEMORY_CACHING", "1");
}

static int32_t number_in(const char *variable) {
    const char *text = getenv(variable);
    return text ? (int32_t)vt_parse_count(text) : -1;
}

/* Lightning starts its own processes, and gives them only a rank within their node. That is the
 * rank in the job on the first node; on another, it would take the number of ranks a node has. */
static int32_t rank_by_lightning(void) {
    return number_in("NODE_RANK") <= 0 ? number_in("LOCAL_RANK") : -1;
}

static const char *read_file(const char *path, char *text, size_t size) {
    int cancel;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, text, size - 1);
    text[VT_MAX(length, 0)] = 0;
    if (fd >= 0)
        close(fd);
    pthread_setcancelstate(cancel, NULL);
    return text;
}

/* From the boot's random id, not from the host's name, which could be guessed from its hash. */
static uint64_t host_id(void) {
    char boot[64];
    struct stat namespace = {0};
    (void)stat("/proc/self/ns/pid", &namespace);
    read_file("/proc/sys/kernel/random/boot_id", boot, sizeof boot);
    return vt_hash(namespace.st_ino, boot, strlen(boot));
}

void vt_identify(void) {
    struct vt_ledger_header *header = vt_header();
    if (!header || header->start_ns)
        return;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    header->start_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    header->host_id = host_id();
    header->cpu_tensors = vt_option(VT_OPTION_TENSORS) == VT_TENSORS_ALL;
    header->cuda_tensors =
        vt_option(VT_OPTION_TENSORS) != VT_TENSORS_OFF && torch_reports_tensors();
    header->program = vt_text(vt_settings()->program);
    /* The command needs these three to keep them out of the report. */
    header->cwd = vt_text(vt_settings()->cwd);
    header->home = vt_text(getenv("HOME"));
    header->user = vt_text(getenv("USER"));
    for (size_t i = 0; header->rank < 0 && i < VT_COUNT(launchers); i++)
        if ((header->rank = number_in(launchers[i].rank)) >= 0)
            header->world_size = number_in(launchers[i].size);
    if (header->rank < 0)
        header->rank = rank_by_lightning();
    for (size_t i = 0; i < VT_COUNT(shown); i++) {
        char setting[256];
        const char *value = getenv(shown[i]);
        if (!value)
            continue;
        snprintf(setting, sizeof setting, "%s=%s", shown[i], value);
        vt_note(VT_NOTE_SETTING, setting);
    }
}

/* Not getrusage: its figure includes the process that this one was started from. */
void vt_note_peak_rss(void) {
    char status[4096];
    const char *line = strstr(read_file("/proc/self/status", status, sizeof status), "VmHWM:");
    if (line)
        VT_STORE(vt_header()->max_rss, strtoull(line + 6, NULL, 10) * 1024);
}
