#include "process/report.h"

#include <errno.h>
#include <unistd.h>

#include "base/helper.h"
#include "base/say.h"
#include "base/settings.h"
#include "ledger/store.h"
#include "meter/sampler.h"
#include "process/identity.h"

static bool copy_ledger(char path[PATH_MAX]) {
    const char *temporary = getenv("TMPDIR");
    if (vt_store_copy(vt_settings()->dir, path))
        return true;
    int error = errno;
    if ((temporary && *temporary && vt_store_copy(temporary, path)) || vt_store_copy("/tmp", path))
        return true;
    errno = error;
    return false;
}

static void say_totals(void) {
    struct vt_account *account;
    LL_FOREACH(vt_accounts(), account) {
        const struct vt_account_record *record = account->record;
        if (record->ordinal != VT_HOST)
            vt_say("GPU %d: peak %lld MiB%s; at most %lld bytes allocated", record->ordinal,
                   (long long)(record->max[VT_FOOTPRINT] >> 20),
                   record->meter == VT_METER_PROCESS ? "" : " of known kinds",
                   (long long)record->max[VT_ALLOCATED]);
    }
}

void vt_report_at_exit(void) {
    static char copy[PATH_MAX];
    const struct vt_settings *settings = vt_settings();
    const char *ledger = vt_store_file();
    if (*settings->collector && (ledger || vt_store_copy(settings->collector, copy))) {
        if (!ledger)
            vt_store_remove();
        return;
    }
    if (!ledger && !copy_ledger(copy)) {
        int error = errno;
        say_totals();
        vt_say("cannot write to %s: %s", settings->dir, strerror(error));
        return;
    }
    if (!ledger && !*settings->collector) /* under `run`, what is there marks the gap */
        vt_store_remove();
    ledger = ledger ? ledger : copy;
    if (vt_helper((const char *[]){NULL, "--finish", ledger, settings->dir, NULL}, NULL, 0) < 0) {
        say_totals();
        vt_say("for the full report, run: vramtrack report %s", ledger);
    }
}

bool vt_report_now(const char *path, char *written, size_t size) {
    for (int ordinal = 0; ordinal < VT_MAX_DEVICES; ordinal++)
        if (vt_device_if_known(ordinal))
            vt_sample(vt_device_if_known(ordinal));
    char copy[PATH_MAX];
    if (!vt_lock())
        return false;
    vt_identify();
    if (vt_header())
        vt_note_peak_rss();
    bool copied = copy_ledger(copy);
    vt_unlock();
    if (!copied) {
        vt_say("cannot write to %s: %s", vt_settings()->dir, strerror(errno));
        return false;
    }
    const char *arguments[] = {NULL, "--snapshot", copy, vt_settings()->dir, path, NULL};
    int status = vt_helper(arguments, written, size);
    if (status < 0)
        vt_say("the command did not run; for the report, run: vramtrack report %s", copy);
    else
        unlink(copy);
    return !status;
}
