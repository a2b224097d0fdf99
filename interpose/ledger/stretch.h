/* Measures a stretch of the run; vramtrack/stretch.h says what that is. Everything here is Locked.
 */
#ifndef VT_LEDGER_STRETCH_H
#define VT_LEDGER_STRETCH_H

#include "ledger/registry.h"

/* Beginning a stretch forgets the one before, even if that has not ended. */
void vt_stretch_begin(void);
void vt_stretch_end(void);

/* For the two functions below, which must cost next to nothing outside a stretch. */
extern bool vt_in_stretch VT_HIDDEN;
VT_RARE void vt_stretch_note_site(const struct vt_site *site);
VT_RARE void vt_stretch_note_account(const struct vt_account *account);

/* Call it before a site's figures change. */
VT_INLINE void vt_stretch_before_change(const struct vt_site *site) {
    if (vt_in_stretch)
        vt_stretch_note_site(site);
}

/* Call it before `bytes` are rebooked from one site to another, as if that had allocated them. */
VT_RARE void vt_stretch_before_transfer(const struct vt_site *from, const struct vt_site *to,
                                        int64_t bytes);

/* Call it when an account has been committed. */
VT_INLINE void vt_stretch_observe(const struct vt_account *account) {
    if (vt_in_stretch)
        vt_stretch_note_account(account);
}

#endif
