#include "stack/places.h"

#include "base/base.h"
#include "stack/modules.h"
#include "stack/tables.h"

static uint16_t *slot_of(struct vt_places *places, uint64_t address) {
    for (uint64_t i = address * 0x9e3779b97f4a7c15 >> 48;; i++) {
        uint16_t *slot = &places->index[i % VT_COUNT(places->index)];
        if (!*slot || places->all[*slot - 1].address == address)
            return slot;
    }
}

VT_RARE static struct vt_place *add(struct vt_places *places, uint64_t address, uint16_t *slot) {
    struct vt_loads loads = vt_count_loads();
    uint64_t identity = 0;
    vt_modules_update(loads);
    if (vt_lock()) {
        const struct vt_module *module = vt_module_at(address - 1);
        identity = module ? module->identity : 0;
        vt_unlock();
    }
    struct vt_place *place = &places->passing;
    if (identity) {
        place = &places->all[places->count++];
        *slot = (uint16_t)places->count;
        if (!places->may_go_stale && !vt_is_permanent((void *)(address - 1))) {
            places->may_go_stale = true;
            places->unloads = loads.unloads;
        }
    }
    *place = (struct vt_place){address, identity ? address ^ identity : 1, place, place,
                               vt_find_step(address)};
    if (vt_is_ours((void *)address))
        place->name = 0;
    return place;
}

struct vt_place *vt_place(struct vt_places *places, uint64_t address) {
    uint16_t *slot = slot_of(places, address);
    return *slot ? &places->all[*slot - 1] : add(places, address, slot);
}

bool vt_places_check(struct vt_places *places, unsigned room) {
    if (places->count + room <= VT_PLACES &&
        (!places->may_go_stale || vt_count_loads().unloads == places->unloads))
        return true;
    memset(places->index, 0, sizeof places->index);
    places->count = 0;
    places->may_go_stale = false;
    return false;
}
