/* Who acted in a stack, and which of the user's own lines asked. */
#ifndef VT_HEADLINE_H
#define VT_HEADLINE_H

#include "frames/frames.h"

struct vt_headline {
    struct vt_frame *frame; /* the innermost of the user's own; NULL if there is none */
    const char *entry;      /* what that frame called; NULL: the API itself */
    const char *owner;      /* NULL: the program */
    bool backward;          /* PyTorch's autograd thread, which has no Python frames */
};

struct vt_headline vt_headline(struct vt_stack stack);

#endif
