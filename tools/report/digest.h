/* FNV-1a. Baselines store its results, so it must never change. */
#ifndef VT_DIGEST_H
#define VT_DIGEST_H

#include "base/base.h"

#define VT_DIGEST_START UINT64_C(0xcbf29ce484222325)

/* Adds a text with its NUL. NULL counts as "". */
static inline uint64_t vt_digest(uint64_t hash, const char *text) {
    const unsigned char *at = (const unsigned char *)vt_or(text, "");
    do
        hash = (hash ^ *at) * 0x100000001b3;
    while (*at++);
    return hash;
}

#endif
