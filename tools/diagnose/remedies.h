/* The settings of each framework's pool, for verdicts and for advice. `pool` is an allocator's
 * name. A remedy is a whole sentence, or NULL if there is none to offer. */
#ifndef VT_REMEDIES_H
#define VT_REMEDIES_H

#include "report/model.h"

#define VT_SHARE_GRAPH_POOLS                                                                       \
    "Give the graphs one pool (pool=torch.cuda.graph_pool_handle()) and capture the largest first"

/* The value that a variable had in the process, or NULL. */
static inline const char *vt_setting(const json_t *process, const char *variable) {
    return vt_string(json_object_get(process, KEY_settings), variable);
}

/* Whether PyTorch's allocator settings hold this text, such as "max_split_size_mb". */
bool vt_torch_has(const json_t *process, const char *option);

/* "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True", with the options that the user has set. */
const char *vt_expandable_setting(const json_t *process);

/* Whether this pool takes its whole size at the start, by the process's settings. */
bool vt_preallocates(const json_t *process, const char *pool);

/* For free bytes that lie in pieces too small. */
const char *vt_remedy_for_pieces(const json_t *process, const char *pool);

/* For a pool whose unused memory another part of the process needs. `in_whole_segments` says that
 * enough of it could go back to the driver as it is. */
const char *vt_remedy_for_cache(const json_t *process, const char *pool, bool in_whole_segments);

/* For a pool that keeps free pieces apart. NULL also means that it is not known to do that. */
const char *vt_remedy_for_private_pools(const char *pool);

struct vt_cap {
    const char *name;         /* the setting, as the user knows it */
    bool is_fraction;         /* of the GPU */
    bool is_reserved_at_once; /* so the pool's size is the cap's */
    double bytes;             /* where a variable gives them; else 0 */
};
struct vt_cap vt_cap_of(const json_t *process, const char *pool, double total);

/* `wanted` is the size that the pool would have needed, on a GPU of `total` bytes. */
const char *vt_remedy_for_cap(struct vt_cap cap, double wanted, double total);

#endif
