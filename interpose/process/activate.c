#include "process/activate.h"

#include "base/settings.h"
#include "ledger/store.h"
#include "process/identity.h"
#include "process/notice.h"
#include "process/signal.h"

static VT_PER_PROCESS bool active;

bool vt_active(void) {
    return VT_LOAD(active);
}

VT_RARE void vt_activate(void) {
    if (vt_active())
        return;
    const struct vt_settings *settings = vt_settings();
    if (!vt_lock())
        return;
    bool first = !active && vt_header();
    if (first) {
        vt_identify();
        vt_store_attach(*settings->collector ? settings->collector : settings->dir);
        VT_STORE(active, true);
    }
    if (!active && *settings->collector)
        vt_store_attach(settings->collector); /* leaves the sign that a process is missing */
    vt_unlock();
    if (!first)
        return;
    vt_notify_tracked();
    vt_settings_warn();
    vt_signal_serve();
}
