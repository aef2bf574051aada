/* Teams, and who sits where. */
#include "forkjoin/team.h"

#include "executor/os/cancel.h"
#include "executor/os/cgroup.h"

/* Offers that keep one worker fed. Each doubling of the workers calls for one more. */
enum { ENOUGH_FOR_ONE = 3 };

/* So that guests who come and go seldom change the row, which thieves have in their caches. */
enum { MOST_VACANCIES = 4 };

weft__fork_hints weft__no_hints;
WEFT__THREAD_LOCAL weft__fork_hints *weft__hints = &weft__no_hints;

static void set_width(weft__team *team, int width)
{
    uint32_t enough = ENOUGH_FOR_ONE;
    for (int fed = 1; fed < width; fed *= 2)
        enough++;
    weft__store(&team->width, (uint32_t)width, relaxed);
    weft__store(&team->enough, enough, relaxed);
}

static weft__team *team_at(weft__attachment *attachment)
{
    return weft__container(attachment, weft__team, attachment);
}

/* The caller may be pinned to fewer CPUs than the workers have, and the count outlasts its call. */
static int count_cpus(weft_executor *ex)
{
    int callers = weft_cpu_count();
    if (!ex || !weft__has_crew(ex))
        return callers;
    const weft__thread_traits *traits = &weft__crew_of(ex)->traits;
    int workers = traits->cpu_count, quota = 0;
    if (workers <= callers)
        return callers;
    weft__uncancelled(quota = weft__cgroup_cpus(""));
    return workers < quota ? workers : quota;
}

/* Counting CPUs takes as long as starting a thread, and a pool that only runs tasks has no need. */
int weft__cpus_of(weft__team *team)
{
    if (weft__load(&team->cpus, relaxed) == 0)
        weft__store(&team->cpus, count_cpus(team->executor), relaxed);
    return weft__load(&team->cpus, relaxed);
}

/* Sets the team's width from its executor's limits. */
static void measure(weft__attachment *attachment)
{
    weft__team *team = team_at(attachment);
    if (!weft__has_crew(team->executor))
        return;
    weft_limits limits = {};
    weft_get_limits(team->executor, &limits);
    /* A pool that grows on demand gives a thread for each CPU, not one for each offer. */
    int width = limits.max_size > limits.core_size ? weft__cpus_of(team) : 0;
    if (width > limits.max_size)
        width = limits.max_size;
    set_width(team, width > limits.core_size ? width : limits.core_size);
}

static void team_free(weft__attachment *attachment)
{
    weft__team *team = team_at(attachment);
    weft__seat *seat = weft__load(&team->newest, relaxed);
    while (seat) {
        weft__seat *older = seat->older;
        weft__deque_destroy(&seat->tasks);
        weft__free(seat);
        seat = older;
    }
    weft__free(team);
}

static void team_init(weft__team *team, weft_executor *ex)
{
    *team = (weft__team){.attachment = {team_free, measure},
                         .executor = ex,
                         .row = &team->lobby,
                         .calling = !ex || ex->kind->runs_at_once};
    weft__seat_init(&team->lobby, team);
    set_width(team, 1);
}

weft__team *weft__team_of(weft_executor *ex)
{
    weft__settings *settings = weft__settings_of(ex);
    if (!settings)
        return nullptr;
    weft__attachment *attached = weft__load(&settings->attachment, acquire);
    if (attached)
        return team_at(attached);

    weft__team *team = weft__allocate_lines(sizeof *team);
    if (!team)
        return nullptr;
    team_init(team, ex);
    measure(&team->attachment);
    if (weft__compare_exchange(&settings->attachment, &attached, &team->attachment, acq_rel))
        return team;
    weft__free(team);
    return team_at(attached);
}

static weft__team lone_team;

[[gnu::constructor]] static void lone_team_init(void)
{
    team_init(&lone_team, nullptr);
}

WEFT__AFTER_FORK(forget_lone_team)
{
    lone_team_init();
}

weft__team *weft__lone_team(void)
{
    return &lone_team;
}

/* ---- Sitting. */

static void put_in_row_locked(weft__team *team, weft__seat *seat)
{
    weft__seat *front = weft__first_seat(team);
    front->previous = seat;
    seat->previous = nullptr;
    weft__store(&seat->next, front, seq_cst);
    weft__store(&team->row, seat, seq_cst);
    /* No worker would be watching the time, if it came to be ignored while it was out of sight. */
    weft__store(&seat->ignored_until, WEFT__NOW, seq_cst);
}

static void take_from_row_locked(weft__team *team, const weft__seat *seat)
{
    weft__seat *next = weft__next_seat(seat);
    next->previous = seat->previous;
    weft__store(seat->previous ? &seat->previous->next : &team->row, next, seq_cst);
}

static weft__seat *seat_at(weft__link *vacancy)
{
    return weft__container(vacancy, weft__seat, vacancy);
}

static void store_seats_locked(weft__team *team)
{
    for (; team->vacant && team->vacancies > MOST_VACANCIES; team->vacancies--) {
        weft__seat *seat = seat_at(team->vacant->previous);
        if (!weft__deque_seems_empty(&seat->tasks))
            return;
        take_from_row_locked(team, seat);
        weft__list_remove(&team->vacant, &seat->vacancy);
        weft__list_prepend(&team->stored, &seat->vacancy);
    }
}

void weft__store_seats(weft__team *team)
{
    weft__lock(&team->lock);
    store_seats_locked(team);
    weft__unlock(&team->lock);
}

static weft__seat *add_seat(weft__team *team)
{
    weft__seat *seat = weft__allocate_lines(sizeof *seat);
    if (!seat)
        return nullptr;
    weft__seat_init(seat, team);
    weft__lock(&team->lock);
    seat->older = weft__load(&team->newest, relaxed);
    weft__store(&team->newest, seat, release);
    put_in_row_locked(team, seat);
    weft__unlock(&team->lock);
    return seat;
}

static weft__seat *reuse_seat(weft__team *team)
{
    weft__seat *seat = nullptr;
    weft__lock(&team->lock);
    if (team->vacant) {
        seat = seat_at(weft__list_shift(&team->vacant));
        team->vacancies--;
    } else if (team->stored) {
        seat = seat_at(weft__list_shift(&team->stored));
        put_in_row_locked(team, seat);
    }
    weft__unlock(&team->lock);
    return seat;
}

static void add_vacancy(weft__seat *seat)
{
    weft__team *team = seat->team;
    weft__lock(&team->lock);
    weft__list_prepend(&team->vacant, &seat->vacancy);
    team->vacancies++;
    store_seats_locked(team);
    weft__unlock(&team->lock);
}

void weft__set_out_seat(weft__team *team)
{
    weft__seat *seat = add_seat(team);
    if (seat)
        add_vacancy(seat);
}

static void occupy(weft__seat *seat)
{
    seat->outer = weft__my_seat();
    weft__hints = &seat->hints;
    weft__refresh_hints(seat);
}

static void vacate(const weft__seat *seat)
{
    weft__hints = seat->outer ? &seat->outer->hints : &weft__no_hints;
}

weft__seat *weft__sit_down(weft__team *team)
{
    weft__seat *seat = reuse_seat(team);
    seat = seat ? seat : add_seat(team);
    if (seat)
        occupy(seat);
    return seat;
}

void weft__stand_up(weft__seat *seat)
{
    vacate(seat);
    add_vacancy(seat);
}

/* With no memory for a seat, uses one that no thief can find. */
[[gnu::noinline]] static int call_unseen(weft__team *team, weft_fn fn, void *arg)
{
    weft__seat seat;
    weft__seat_init(&seat, team);
    occupy(&seat);
    int outcome = fn(arg);
    vacate(&seat);
    return outcome;
}

int weft__call_seated(weft__team *team, weft_fn fn, void *arg)
{
    if (weft__is_seated_in(team))
        return fn(arg);
    /* The lone team lends no seats, since they would never be freed. */
    weft__seat *seat = team == &lone_team ? nullptr : weft__sit_down(team);
    if (!seat)
        return call_unseen(team, fn, arg);
    const weft__guest guest = {team->executor, &team->waiting}, *outer = weft__self.guest;
    weft__self.guest = &guest;
    int outcome = fn(arg);
    weft__self.guest = outer;
    weft__stand_up(seat);
    return outcome;
}
