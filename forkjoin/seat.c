#include "forkjoin/seat.h"

#include <assert.h>

static_assert(offsetof(weft__seat, skipped) == offsetof(weft__fork_hints, skipped) &&
                  offsetof(weft__seat, enough) == offsetof(weft__fork_hints, enough),
              "a seat begins with its hints");

enum {
    /* How long a new offer must last: about what stealing it would cost the two threads. */
    PATIENCE_NS = 2000,
    /* A joiner looks at no more shelves of a seat, so that it holds the lock only briefly. */
    MOST_SHELVES = 16,
};

void weft__seat_init(weft__seat *seat, struct weft__team *team)
{
    *seat = (weft__seat){.team = team, .newest = &seat->origin, .last_stolen = &seat->origin};
}

bool weft__settle_clash(weft__seat *seat)
{
    weft__lock(&seat->lock);
    uint32_t remaining = weft__load(&seat->pushed, relaxed);
    bool kept = weft__load(&seat->stolen, relaxed) <= remaining;
    if (!kept) {
        seat->last_stolen = seat->newest;
        weft__store(&seat->stolen, remaining, relaxed);
        weft__store(&seat->claimed, remaining, relaxed);
    }
    weft__unlock(&seat->lock);
    return kept;
}

/* ---- Shelves. */

void weft__shelve_locked(weft__shelf *shelf, weft__bundle *empty, bool at_front)
{
    weft__fetch_add(&shelf->group.unfinished, 1, relaxed);
    if (!shelf->offers)
        weft__list_append(&shelf->seat->shelves, &shelf->link);
    if (at_front)
        weft__list_prepend(&shelf->offers, &empty->offer.link);
    else
        weft__list_append(&shelf->offers, &empty->offer.link);
}

void weft__count_child_locked(weft__shelf *shelf, weft__bundle *bundle)
{
    weft__seat *seat = shelf->seat;
    bundle->count++;
    weft__note_new_offer(seat);
    weft__fetch_add(&seat->shelved, 1, seq_cst);
}

static weft__offer *unshelve_locked(weft__shelf *shelf)
{
    weft__seat *seat = shelf->seat;
    weft__bundle *bundle =
        weft__container(weft__list_shift(&shelf->offers), weft__bundle, offer.link);
    if (!shelf->offers)
        weft__list_remove(&seat->shelves, &shelf->link);
    weft__bump(&seat->shelved, -bundle->count, relaxed);
    return &bundle->offer;
}

weft__offer *weft__take_from_shelf(weft__shelf *shelf)
{
    weft__seat *seat = shelf->seat;
    if (weft__load(&seat->shelved, seq_cst) == 0)
        return nullptr;
    weft__lock(&seat->lock);
    weft__offer *offer = shelf->offers ? unshelve_locked(shelf) : nullptr;
    weft__unlock(&seat->lock);
    return offer;
}

/* ---- Stealing. */

static bool is_within(const weft__group *group, const weft__group *ancestor)
{
    if (!ancestor)
        return true;
    for (int steps = 0; group && group != ancestor && steps < WEFT__MOST_ANCESTORS; steps++)
        group = group->parent;
    return group == ancestor;
}

/* Each of the next three tells whether there is an offer within that group, and takes it into
 * `*taken` unless `taken` is NULL. */

static bool find_join_locked(weft__seat *seat, const weft__group *within, weft__offer **taken)
{
    uint32_t stolen = weft__load(&seat->stolen, relaxed);
    if (weft__load(&seat->pushed, seq_cst) <= stolen)
        return false;
    weft__store(&seat->claimed, stolen + 1, seq_cst);
    weft__offer *join = weft__load(&seat->pushed, seq_cst) > stolen
                            ? weft__container(seat->last_stolen->next, weft__offer, link)
                            : nullptr;
    bool found = join && is_within(join->group, within);
    if (found && taken) {
        *taken = join;
        seat->last_stolen = &join->link;
        weft__store(&seat->stolen, stolen + 1, relaxed);
    } else {
        weft__store(&seat->claimed, stolen, release); /* for the read in weft__pop_join */
    }
    return found;
}

static bool find_bundle_locked(weft__seat *seat, const weft__group *within, weft__offer **taken)
{
    weft__link *link = seat->shelves;
    for (int seen = 0; link && seen < MOST_SHELVES; seen++) {
        weft__shelf *shelf = weft__container(link, weft__shelf, link);
        if (is_within(&shelf->group, within)) {
            if (taken)
                *taken = unshelve_locked(shelf);
            return true;
        }
        link = weft__list_next(seat->shelves, link);
    }
    return false;
}

static bool find(weft__seat *seat, const weft__group *within, weft__offer **taken)
{
    weft__lock(&seat->lock);
    bool found = find_bundle_locked(seat, within, taken) || find_join_locked(seat, within, taken);
    weft__unlock(&seat->lock);
    return found;
}

bool weft__presume_lasting(weft__seat *seat)
{
    uint32_t era = weft__load(&seat->era, relaxed);
    if (era == weft__load(&seat->lasting_era, relaxed))
        return false;
    weft__store(&seat->lasting_era, era, relaxed);
    return true;
}

static bool era_lasts(weft__seat *seat, uint32_t era)
{
    weft__linger(PATIENCE_NS);
    if (weft__offers_at(seat) == 0 || weft__load(&seat->era, relaxed) != era)
        return false;
    weft__store(&seat->lasting_era, era, relaxed);
    return true;
}

weft__offer *weft__steal_from(weft__seat *seat, const weft__group *within, bool *fleeting)
{
    uint32_t era = weft__load(&seat->era, relaxed);
    if (era != weft__load(&seat->lasting_era, relaxed)) {
        if (within && !find(seat, within, nullptr))
            return nullptr;
        if (!era_lasts(seat, era)) {
            *fleeting = true;
            return nullptr;
        }
    }

    weft__offer *taken = nullptr;
    if (find(seat, within, &taken) && weft__load(&seat->enough, relaxed)) {
        weft__store(&seat->skipped, nullptr, relaxed);
        weft__store(&seat->enough, false, relaxed);
    }
    return taken;
}
