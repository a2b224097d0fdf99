/* The library's options. One table yields the variables, their checks and the flags of `run`. */
#ifndef VRAMTRACK_OPTIONS_H
#define VRAMTRACK_OPTIONS_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <strings.h>

enum vt_tensors { VT_TENSORS_CUDA, VT_TENSORS_ALL, VT_TENSORS_OFF };
enum vt_nvtx { VT_NVTX_OFF, VT_NVTX_ON, VT_NVTX_ALL };

/* X(ID, flag, value, parser, default, help); the variable is VRAMTRACK_<ID>. */
// clang-format off
#define VT_OPTIONS(X) \
    X(DIR, "dir", "FOLDER", vt_parse_path, 0, \
      "where reports go (default: the working directory at start)") \
    X(TENSORS, "tensors", "cuda|all|off", vt_parse_tensors, VT_TENSORS_CUDA, \
      "which blocks inside frameworks' pools to follow; all adds the CPU's (default: cuda)") \
    X(LOG, "log", "SIZE", vt_parse_size, 0, \
      "print a line whenever the footprint has moved by SIZE, such as 10MiB") \
    X(SIGNAL, "signal", "SIGNAL", vt_parse_signal, 0, \
      "write a report on this signal (USR1, USR2, HUP, RTMIN+N) and go on") \
    X(NVTX, "nvtx", "on|all|off", vt_parse_nvtx, VT_NVTX_ON, \
      "turn NVTX ranges into phases; all adds XLA's and CCCL's own (default: on)") \
    X(SAMPLE_MS, "sample-ms", "MILLISECONDS", vt_parse_count, 100, \
      "time between the sampler's readings; 0 for no sampler (default: 100)")
// clang-format on

/* Set by `run` alone: the folder from which it collects ledgers. */
#define VT_COLLECTOR_VARIABLE "VRAMTRACK_COLLECTOR"

/* Each parser returns the value, or -1 for text that is not one. */

static inline int64_t vt_parse_path(const char *text) {
    return strlen(text) < 3800 ? 0 : -1; /* leaves room for a file name within PATH_MAX */
}

static inline int64_t vt_parse_tensors(const char *text) {
    static const char *const words[] = {"cuda", "all", "off"};
    for (int i = 0; i < 3; i++)
        if (!strcasecmp(text, words[i]))
            return i;
    return -1;
}

static inline int64_t vt_parse_nvtx(const char *text) {
    if (!strcasecmp(text, "on") || !strcmp(text, "1"))
        return VT_NVTX_ON;
    if (!strcasecmp(text, "off") || !strcmp(text, "0"))
        return VT_NVTX_OFF;
    return !strcasecmp(text, "all") ? VT_NVTX_ALL : -1;
}

static inline int64_t vt_parse_count(const char *text) {
    size_t digits = strspn(text, "0123456789");
    if (!digits || digits > 9 || text[digits])
        return -1;
    int64_t value = 0;
    for (; *text; text++)
        value = value * 10 + (*text - '0');
    return value;
}

/* "512", "10MiB", "1.5 GiB", "2G" (binary) or "2GB" (decimal). No strtod: it obeys the locale. */
static inline int64_t vt_parse_size(const char *text) {
    long double value = 0, scale = 1;
    bool digits = false, point = false;
    for (; (*text >= '0' && *text <= '9') || (*text == '.' && !point); text++) {
        if (*text == '.') {
            point = true;
            continue;
        }
        digits = true;
        value = value * 10 + (*text - '0');
        scale *= point ? 10 : 1;
    }
    text += strspn(text, " ");
    static const char prefixes[] = "kmgt";
    const char *prefix = *text ? strchr(prefixes, *text | 0x20) : NULL;
    if (prefix) {
        text++;
        for (const char *p = prefixes; p <= prefix; p++)
            value *= strcasecmp(text, "b") ? 1024 : 1000;
    }
    bool unit = !*text || !strcasecmp(text, "b") || (prefix && !strcasecmp(text, "ib"));
    return digits && unit && value / scale < 1e18L ? (int64_t)(value / scale) : -1;
}

static inline int64_t vt_parse_signal(const char *text) {
    text += strncasecmp(text, "SIG", 3) ? 0 : 3;
    int64_t number = vt_parse_count(text);
    if (!strcasecmp(text, "USR1"))
        number = SIGUSR1;
    else if (!strcasecmp(text, "USR2"))
        number = SIGUSR2;
    else if (!strcasecmp(text, "HUP"))
        number = SIGHUP;
    else if (!strcasecmp(text, "RTMIN"))
        number = SIGRTMIN;
    else if (!strncasecmp(text, "RTMIN+", 6))
        number = SIGRTMIN + vt_parse_count(text + 6);
    bool real_time = number >= SIGRTMIN && number <= SIGRTMAX;
    return real_time || number == SIGUSR1 || number == SIGUSR2 || number == SIGHUP ? number : -1;
}

#define VT_OPTION_ID(id, ...) VT_OPTION_##id,
enum vt_option_id { VT_OPTIONS(VT_OPTION_ID) VT_OPTION_COUNT };

struct vt_option {
    const char *variable, *flag, *value;
    int64_t (*parse)(const char *text);
    int64_t fallback;
    const char *help;
};

static inline const struct vt_option *vt_option_row(unsigned id) {
#define VT_OPTION_ROW(id, ...) {"VRAMTRACK_" #id, __VA_ARGS__},
    static const struct vt_option rows[] = {VT_OPTIONS(VT_OPTION_ROW)};
    return &rows[id];
}

#endif
