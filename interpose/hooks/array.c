/* Arrays count their nominal bytes. The driver's padding is not known, and lands in `unexplained`.
 */
#include <stdio.h>

#include "hooks/hooks.h"
#include "ledger/text.h"
#include "ledger/vmm.h"

/* Formats, from CUarray_format, that take `bits` for each element, or for each of its channels. */
static const struct format {
    unsigned first, last, bits;
    bool per_channel;
    unsigned tile; /* block-compressed formats store tiles of 4 x 4 */
} formats[] = {
    // clang-format off
    {0x01, 0x01, 8, true, 1},   {0x02, 0x02, 16, true, 1},  {0x03, 0x03, 32, true, 1},  /* unsigned */
    {0x08, 0x08, 8, true, 1},   {0x09, 0x09, 16, true, 1},  {0x0a, 0x0a, 32, true, 1},  /* signed */
    {0x10, 0x10, 16, true, 1},  {0x20, 0x20, 32, true, 1},                              /* float */
    {0xc0, 0xc2, 8, true, 1},   {0xc3, 0xc5, 16, true, 1},                              /* UNORM */
    {0xc6, 0xc8, 8, true, 1},   {0xc9, 0xcb, 16, true, 1},                              /* SNORM */
    {0x91, 0x92, 4, false, 4},  {0x93, 0x96, 8, false, 4},                              /* BC1 to 3 */
    {0x97, 0x98, 4, false, 4},  {0x99, 0x9e, 8, false, 4},                              /* BC4 to 7 */
    {0x50, 0x50, 32, false, 1},                                                         /* 1010102 */
    /* YUV has 1.5, 2 or 3 samples a pixel. Samples of 10 bits are stored in 16. */
    {0xb0, 0xb0, 12, false, 1}, {0x9f, 0x9f, 24, false, 1}, {0xa1, 0xa1, 24, false, 1}, /* NV12, P010, P016 */
    {0xa2, 0xa2, 16, false, 1}, {0xa3, 0xa4, 32, false, 1},                             /* NV16, P210, P216 */
    {0xa5, 0xa5, 16, false, 1}, {0xa6, 0xa7, 32, false, 1},                             /* YUY2, Y210, Y216 */
    {0xa8, 0xa9, 32, false, 1}, {0xb1, 0xb1, 64, false, 1},                             /* AYUV, Y410, Y416 */
    {0xb2, 0xb2, 24, false, 1}, {0xb3, 0xb3, 48, false, 1},                             /* 4:4:4 planar */
    {0xb4, 0xb4, 24, false, 1}, {0xb5, 0xb5, 48, false, 1},                             /* 4:4:4 semi-planar */
    {0x51, 0x51, 16, false, 1}, {0x52, 0x52, 32, false, 1},                             /* packed */
    {0x53, 0x53, 12, false, 1}, {0x54, 0x54, 24, false, 1}, {0x55, 0x55, 16, false, 1}, /* semi-planar */
    {0x56, 0x56, 32, false, 1}, {0x57, 0x57, 24, false, 1}, {0x58, 0x58, 48, false, 1},
    {0x59, 0x59, 12, false, 1}, {0x5a, 0x5a, 24, false, 1}, {0x5b, 0x5b, 16, false, 1}, /* planar */
    {0x5c, 0x5c, 32, false, 1}, {0x5d, 0x5d, 24, false, 1}, {0x5e, 0x5e, 48, false, 1},
    // clang-format on
};

static uint64_t round_up(uint64_t value, unsigned step) {
    return (VT_MAX(value, 1) + step - 1) / step * step;
}

static uint64_t nominal_bytes(struct cudaExtent extent, unsigned flags, unsigned levels,
                              uint64_t bits, unsigned tile) {
    /* These get their memory from cuMemCreate, which counts it. */
    if (flags & (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING))
        return 0;
    bool layers = flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP);
    uint64_t bytes = 0;
    for (unsigned level = 0; level < VT_MAX(levels, 1); level++) {
        bytes += round_up(extent.width, tile) * round_up(extent.height, tile) *
                 round_up(extent.depth, 1) * bits / 8;
        extent = (struct cudaExtent){extent.width / 2, extent.height / 2,
                                     layers ? extent.depth : extent.depth / 2};
        if (!extent.width && !extent.height && (layers || !extent.depth))
            break;
    }
    return bytes;
}

void vt_array_creating(struct vt_call *call, enum vt_kind kind,
                       const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned levels) {
    const struct format *format = NULL;
    for (size_t i = 0; shape && i < VT_COUNT(formats); i++)
        if (shape->Format >= formats[i].first && shape->Format <= formats[i].last)
            format = &formats[i];
    uint64_t bytes = 0;
    if (format)
        bytes = nominal_bytes(
            (struct cudaExtent){shape->Width, shape->Height, shape->Depth}, shape->Flags, levels,
            (uint64_t)format->bits * (format->per_channel ? shape->NumChannels : 1), format->tile);
    vt_allocating(call, kind, bytes);
    call->bytes = format ? vt_bytes(bytes) : -1;
    if (shape && !format && vt_lock()) {
        char number[16];
        snprintf(number, sizeof number, "%#x", shape->Format);
        vt_note(VT_NOTE_ARRAY_FORMAT, number);
        vt_unlock();
    }
}

void vt_array_created(struct vt_call *call, enum vt_kind kind, const void *array) {
    if (call->bytes > 0)
        vt_allocated(call, kind, VT_SPACE_ARRAY, (uintptr_t)array, (uint64_t)call->bytes);
}

void vt_array_destroyed(struct vt_call *call, struct vt_release release) {
    vt_freed(call, release);
    if (!vt_lock())
        return;
    vt_vmm_drop_array((const void *)release.key.value);
    vt_unlock();
}

void vt_runtime_array_created(struct vt_call *call, const void *array,
                              const struct cudaChannelFormatDesc *format, struct cudaExtent extent,
                              unsigned levels, unsigned flags) {
    enum { LAST_PLAIN_CHANNEL_KIND = 2 }; /* signed, unsigned, float */
    if (format->f > LAST_PLAIN_CHANNEL_KIND)
        return;
    int bits = format->x + format->y + format->z + format->w;
    vt_allocating(call, VT_ALLOCATED, nominal_bytes(extent, flags, levels, (uint64_t)bits, 1));
    vt_array_created(call, VT_ALLOCATED, array);
}
