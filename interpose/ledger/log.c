#include "ledger/log.h"

#include <stdio.h>

#include "base/helper.h"
#include "base/say.h"
#include "ledger/accounts.h"
#include "ledger/store.h"

/* Symbols are the command's job. It is asked once for each site. */
static const char *place_of(struct vt_site *site) {
    if (!site->key.stack || !vt_lock())
        return "";
    const char *known = site->place, *ledger = known ? NULL : vt_store_file();
    vt_unlock();
    if (!ledger)
        return known ? known : "";
    char ref[16], text[512] = "";
    snprintf(ref, sizeof ref, "%u", site->ref);
    (void)vt_helper((const char *[]){NULL, "--place", ledger, ref, NULL}, text, sizeof text);
    if (!vt_lock())
        return "";
    if (!site->place)
        site->place = strdup(text);
    known = site->place;
    vt_unlock();
    return known ? known : "";
}

/* In whole numbers: printf's decimal point follows the program's locale. */
static const char *mebibytes(int64_t bytes, char text[32]) {
    long long tenths = (llabs(bytes) * 10 + (1 << 19)) >> 20;
    if (llabs(bytes) < 1 << 20)
        snprintf(text, 32, "%lld B", llabs(bytes));
    else
        snprintf(text, 32, "%lld.%lld MiB", tenths / 10, tenths % 10);
    return text;
}

void vt_log_write(void) {
    __typeof__(vt_self.log) line = vt_self.log;
    vt_self.log.account = NULL;
    char name[16] = "CPU tensors", now[32], moved[32];
    if (line.account->slot)
        snprintf(name, sizeof name, "GPU %d", line.account->slot - 1);
    const char *place = line.site ? place_of(line.site) : "";
    const char *kind = vt_kind_name(line.site ? line.site->key.kind : VT_UNEXPLAINED);
    if (!line.account->slot)
        kind = "";
    vt_say("%s: %s (%c%s) %s%s%s", name, mebibytes(line.now, now), line.moved < 0 ? '-' : '+',
           mebibytes(line.moved, moved), kind, *kind && *place ? ", " : "", place);
}
