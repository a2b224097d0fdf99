/* The ledger's layout: written by the library, read by the command.
 *
 * A ledger is a header and then records, each 8-byte aligned, in the byte order of the machine.
 * A record is named by its offset in the file (a vt_ref; 0 is "none"), and refers only to earlier
 * records. `used` moves after a record is whole, so a killed process leaves a readable file.
 *
 * Stored ledgers must open in every later release. Append record types, figures, flags and notes;
 * never renumber them. Readers skip record types that they do not know. Version 2 has every record
 * of version 1 unchanged, and adds the types from VT_RECORD_TRAITS on, so one reader reads both. */
#ifndef VRAMTRACK_LEDGER_H
#define VRAMTRACK_LEDGER_H

#include <stdbool.h>
#include <stdint.h>

#define VT_LEDGER_MAGIC "vtledger"
#define VT_LEDGER_VERSION 2
#define VT_LEDGER_LIMIT (256U << 20)
#define VT_MAX_DEVICES 64
#define VT_HOST (-1) /* the ordinal of the host's account */

typedef uint32_t vt_ref;

/* The kinds in the footprint's sum, the kinds beside it, and figures that have no sites. */
enum vt_kind {
    VT_ALLOCATED,
    VT_ROUNDING,
    VT_POOL_CACHE,
    VT_CONTEXT,
    VT_CODE,
    VT_LOCAL_MEMORY,
    VT_GRAPHS,
    VT_OBJECTS,
    VT_MANAGED,
    VT_PINNED,
    VT_IMPORTED,
    VT_TENSORS,
    VT_RESERVED, /* what a framework's allocator says that it holds */
    VT_UNEXPLAINED,
    VT_FOOTPRINT,
    VT_FIGURES
};
#define VT_FIGURE_SLOTS 24

static inline const char *vt_kind_name(unsigned kind) {
    static const char *const names[VT_FIGURES] = {
        "allocated",    "rounding", "pool_cache", "context",     "code",
        "local_memory", "graphs",   "objects",    "managed",     "pinned",
        "imported",     "tensors",  "reserved",   "unexplained", "footprint"};
    return names[kind];
}

static inline bool vt_kind_in_sum(unsigned kind) {
    return kind <= VT_OBJECTS;
}

/* Whether only a meter can tell this kind's size. */
static inline bool vt_kind_measured(unsigned kind) {
    return kind >= VT_CONTEXT && kind <= VT_OBJECTS;
}

/* Whether the program asks for this kind block by block, and so can leak it. */
static inline bool vt_kind_asked(unsigned kind) {
    return kind == VT_ALLOCATED || (kind >= VT_MANAGED && kind <= VT_TENSORS);
}

enum vt_meter { VT_METER_UNCHOSEN, VT_METER_NONE, VT_METER_DEVICE, VT_METER_PROCESS };
enum vt_loading { VT_LOADING_UNKNOWN, VT_LOADING_EAGER, VT_LOADING_LAZY, VT_LOADING_EAGER_ONLY };

struct vt_ledger_header {
    char magic[8];
    uint32_t version;
    uint32_t size;     /* of this header: where the records start */
    uint64_t used;     /* where they end */
    uint64_t host_id;  /* a hash of the boot and the PID namespace */
    uint64_t start_ns; /* wall clock */
    uint64_t max_rss;  /* 0: not read */
    uint64_t work;     /* launches, and allocations that followed a free: the program's progress */
    uint64_t last_oom_stamp; /* how often device memory has run out */
    int32_t pid;
    int32_t rank;        /* -1: none */
    int32_t world_size;  /* how many ranks the launcher started; -1: unknown */
    uint32_t complete;   /* the exit handler ran */
    int32_t exit_status; /* if it did */
    uint32_t driver_version;
    uint32_t loading;
    uint32_t cpu_tensors;  /* the CPU's tensors were followed */
    uint32_t cuda_tensors; /* those on GPUs were; VT_TENSOR_SEEN from the first one on */
    uint32_t stopped;      /* tracking ended early, after a fault of ours */
    vt_ref program, cwd, home, user;
};

/* The stamp of the first time that device memory ran out; 0 until then. */
static inline uint64_t vt_oom_stamp(const struct vt_ledger_header *header) {
    return header->last_oom_stamp != 0;
}

enum vt_record_type {
    VT_RECORD_PADDING,
    VT_RECORD_STRING,
    VT_RECORD_MODULE,
    VT_RECORD_FRAME,
    VT_RECORD_STACK,
    VT_RECORD_ACCOUNT,
    VT_RECORD_SITE,
    VT_RECORD_FAILURE,
    VT_RECORD_PHASE,
    VT_RECORD_PHASE_USE,
    VT_RECORD_NOTE,
    VT_RECORD_CLOCK, /* these four are in timeline.h */
    VT_RECORD_TRACK,
    VT_RECORD_SPANS,
    VT_RECORD_MARKS,
    VT_RECORD_TRAITS,
    VT_RECORD_ALLOCATOR,
    VT_RECORD_HISTORY,    /* in history.h */
    VT_RECORD_POOL_STATE, /* in oom.h */
    VT_RECORD_MOMENTS,    /* these two are in history.h */
    VT_RECORD_COLLECTED,
    VT_RECORD_GAPS,
    VT_RECORD_POOL_GROWTH,   /* in oom.h */
    VT_RECORD_CATEGORIES,    /* in categories.h */
    VT_RECORD_STRETCH_TRACK, /* these two are in stretch.h */
    VT_RECORD_STRETCH_SITE,
    VT_RECORD_TYPES
};

struct vt_record {
    uint32_t type;
    uint32_t size; /* with this head and the padding */
};

struct vt_string_record {
    struct vt_record head;
    char text[]; /* ends in NUL; any bytes */
};

enum { VT_MODULE_PROGRAM = 1, VT_MODULE_INTERPRETER = 2 };

struct vt_module_record {
    struct vt_record head;
    vt_ref path;
    uint16_t flags;
    uint16_t build_id_size;
    uint8_t build_id[32];
};

/* ENTRY: the outermost Python frame that one native call of the interpreter runs. */
enum { VT_FRAME_PYTHON = 1, VT_FRAME_ENTRY = 2 };

struct vt_frame_record {
    struct vt_record head;
    uint64_t offset; /* native: the return address less the module's load bias; Python: the line */
    vt_ref module, file, function;
    uint32_t flags;
};

enum { VT_STACK_CUT = 1, VT_STACK_NO_PYTHON_THREAD = 2 };

/* Native frames, innermost first, and then Python frames, innermost first. */
struct vt_stack_record {
    struct vt_record head;
    uint32_t count;
    uint32_t flags;
    vt_ref frames[];
};

/* A figure at some instant, kept in O(1). Each new instant raises a stamp, which is one store; a
 * figure that is about to change saves its size if its own stamp is older. */
struct vt_share {
    uint64_t stamp;
    int64_t bytes;
};

static inline int64_t vt_share_at(struct vt_share share, uint64_t stamp, int64_t current) {
    return share.stamp == stamp ? share.bytes : current;
}

/* One device's figures, or the host's. */
struct vt_account_record {
    struct vt_record head;
    int32_t ordinal;
    uint32_t meter;
    uint64_t id;    /* a hash of the UUID; 0: unknown */
    uint64_t total; /* 0: unknown */
    vt_ref name;
    uint32_t resident_threads;
    uint64_t peak_stamp;
    uint64_t allocations; /* of every kind that the program asks for */
    struct vt_share unexplained_at_peak, unexplained_at_oom, unexplained_at_last_oom;
    int64_t current[VT_FIGURE_SLOTS], max[VT_FIGURE_SLOTS];
    uint64_t max_stamp[VT_FIGURE_SLOTS];
};

enum {
    VT_GAP_OPEN = 1,      /* no reading has followed the latest gap, so it has no bound yet */
    VT_GAP_UNBOUNDED = 2, /* memory may have come and gone within one gap */
    VT_GAP_SILENT = 4     /* the meter has failed to answer */
};

/* What a device's footprint may have been in the gaps: the spells in which its meter went unread.
 */
struct vt_gaps_record {
    struct vt_record head;
    vt_ref account;
    uint32_t flags;
    int64_t at_most; /* the highest bound of any gap that has ended */
};

enum { VT_TENSOR_SEEN = 2 };

/* Not every allocator tells of its tensors. Until one has, any block on a GPU may hold some. */
static inline bool vt_tensors_known(const struct vt_ledger_header *header,
                                    const struct vt_account_record *account) {
    if (account->ordinal == VT_HOST)
        return header->cpu_tensors;
    bool had_blocks = account->max[VT_ALLOCATED] || account->max[VT_MANAGED];
    return header->cuda_tensors == VT_TENSOR_SEEN || (header->cuda_tensors && !had_blocks);
}

enum {
    VT_SITE_ESTIMATE = 1,
    VT_SITE_UNMEASURED = 2, /* its sizes are unknown */
    VT_SITE_USED = 4,       /* a context in which something was allocated or launched */
    VT_SITE_UNSEEN = 8,     /* a context charged to the call that showed it */
    VT_SITE_REGREW = 16     /* it allocated again after a free */
};

/* What tells sites apart beside their stacks. Any member may be 0, and each set is stored once. */
struct vt_traits_record {
    struct vt_record head;
    vt_ref allocator; /* the name of the pool that gave a tensor, or that took a segment */
    vt_ref label;
};

enum {
    VT_ALLOCATOR_SEEN = 1,    /* it has told of a block, so `current` and `peak` are known */
    VT_ALLOCATOR_RESERVES = 2 /* `reserved` and `max_reserved` are known */
};

/* One allocator's figures on one account. */
struct vt_allocator_record {
    struct vt_record head;
    vt_ref account, name;
    vt_ref api; /* of its tensors' sites, and of its failures */
    uint32_t flags;
    int64_t current, peak, reserved, max_reserved;
};

struct vt_site_record {
    struct vt_record head;
    vt_ref account, api, stack;
    vt_ref owner;  /* code: the module that holds the image */
    vt_ref kernel; /* its name */
    uint16_t kind, flags;
    vt_ref line; /* the first site of its line of Python, or itself */
    vt_ref traits;
    uint64_t calls, frees;
    int64_t current, peak, total, largest;
    int64_t taken_back; /* with its context */
    int64_t detail;     /* local memory: bytes a thread; an unmeasured context: an upper bound */
    uint64_t rounds;    /* allocations with other work since the one before */
    uint64_t last_work; /* the header's `work` at the latest allocation */
    struct vt_share at_peak, at_max, at_oom, at_last_oom;
};

struct vt_failure_record {
    struct vt_record head;
    vt_ref account, api, stack;
    int32_t error;
    int64_t bytes, free;           /* of the first such failure; -1: unknown */
    int64_t last_bytes, last_free; /* of the latest */
    uint64_t count;
    uint64_t first_oom;
    uint64_t last_oom_stamp; /* the header's, at the latest; 0 if it is no lack of device memory */
    uint64_t allocations;    /* the account's, at the latest */
};

struct vt_phase_record {
    struct vt_record head;
    vt_ref name;
    uint32_t open;
    uint64_t calls;
};

enum { VT_PHASE_FIGURES = 3 };

static inline enum vt_kind vt_phase_figure(unsigned index) {
    static const enum vt_kind figures[VT_PHASE_FIGURES] = {VT_FOOTPRINT, VT_ALLOCATED, VT_TENSORS};
    return figures[index];
}

/* A phase on one account. While the phase is open, `growth` lacks the account's current figure and
 * has VT_GROWTH_OPEN added: the one store that changes it also says how to read it. */
struct vt_phase_use_record {
    struct vt_record head;
    vt_ref phase, account;
    int64_t peak[VT_PHASE_FIGURES], growth[VT_PHASE_FIGURES];
};

#define VT_GROWTH_OPEN ((int64_t)1 << 62)

static inline int64_t vt_growth(int64_t stored, int64_t current) {
    return stored > VT_GROWTH_OPEN / 2 ? stored - VT_GROWTH_OPEN + current : stored;
}

enum vt_note {
    VT_NOTE_SETTING, /* NAME=value, from the list of variables that are safe to show */
    VT_NOTE_BLIND_SPOT,
    VT_NOTE_SLOW_METER,
    VT_NOTE_PYTHON_UNKNOWN,
    VT_NOTE_ARRAY_FORMAT,
    VT_NOTE_PHASE_LIMIT,
    VT_NOTE_STACK_LIMIT, /* the ledger took no more stacks */
    VT_NOTE_BYPASS,      /* a library that reaches CUDA past our hooks */
    VT_NOTE_CLOSED_POOL, /* "ALLOCATOR: why its blocks cannot be followed" */
    VT_NOTE_LABEL_LIMIT,
    VT_NOTES
};

struct vt_note_record {
    struct vt_record head;
    uint32_t note;
    vt_ref text;
};

#endif
