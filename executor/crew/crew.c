/* Making a crew, and counting its workers. */
#include "executor/crew/internal.h"

void weft__recount_locked(weft__crew *crew)
{
    int workers = weft__workers(weft__load(&crew->census, seq_cst));
    int most =
        crew->limits.max_size < WEFT__MOST_THREADS ? crew->limits.max_size : WEFT__MOST_THREADS;
    int core = crew->limits.core_size + crew->spares, max = most + crew->spares;
    if (crew->live <= crew->shrinking_to + crew->spares)
        crew->shrinking_to = 0;
    bool surplus = crew->live > max || crew->shrinking_to != 0;
    uint32_t flags = (crew->live == 0 ? WEFT__UNSTAFFED : 0U) |
                     (workers < core ? WEFT__BELOW_CORE : 0U) |
                     (workers < max ? WEFT__BELOW_MAX : 0U) | (surplus ? WEFT__SURPLUS : 0U);
    weft__set_flags_locked(&crew->executor,
                           WEFT__UNSTAFFED | WEFT__BELOW_CORE | WEFT__BELOW_MAX | WEFT__SURPLUS,
                           flags);
}

weft__crew *weft__crew_new(const weft__crew_config *config)
{
    weft_limits limits = config->limits;
    if (weft__check_limits(&limits, config->kind, config->flags))
        return nullptr;
    weft__crew *crew = weft__allocate_lines(config->size);
    if (!crew) {
        weft__refuse_memory("an executor");
        return nullptr;
    }
    if (weft__factory_init(crew, config->threads) ||
        weft__executor_init(&crew->executor, config->kind, config->flags, config->name,
                            config->rejection, config->hooks)) {
        weft__crew_destroy(crew);
        weft__free(crew);
        return nullptr;
    }
    crew->limits = limits;
    atomic_init(&crew->alarm, WEFT_FOREVER);
    atomic_init(&crew->searcher_cpu, -1);
    weft__recount_locked(crew); /* nobody else has it yet */
    return crew;
}

void weft__crew_destroy(weft__crew *crew)
{
    weft__detach_leavers(crew);
    weft__free((char *)crew->factory.name);
    weft__clear_racks(); /* so that a program that is done with Weft has nothing on its heap */
}

void weft__add_spares(weft__crew *crew, int count)
{
    weft__lock(&crew->executor.lock);
    crew->spares += count;
    weft__recount_locked(crew);
    weft__unlock(&crew->executor.lock);
}
