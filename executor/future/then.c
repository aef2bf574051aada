/* Adding a stage. */
#include <weft/compose.h>

#include "executor/executor.h"
#include "executor/future/init.h"
#include "executor/future/stage.h"

static int check(const weft_future *source, const weft_stage *stage)
{
    int error = weft__check_future(source, "source");
    if (error)
        return error;
    if (!stage || !stage->fn) {
        weft__refuse_null(stage ? "stage->fn" : "stage");
        return WEFT_INVALID;
    }
    return stage->run_on ? weft__check_executor(stage->run_on, "stage->run_on") : 0;
}

static inline void init(weft__stage *self, weft_future *source, weft_stage stage, bool held)
{
    weft_task task = {(weft_fn)(void (*)(void))stage.fn, stage.arg, stage.release, nullptr, 0};
    weft__derived_future_init(&self->rich, &weft__stage_kind, &task,
                              WEFT__PIN + (held ? WEFT__HOLD : 0) +
                                  (stage.always ? WEFT__ALWAYS : 0));
    self->rich.future.place = stage.run_on;
    self->listener.fire = weft__stage_fire;
    self->source = source;
}

[[gnu::noinline]] static int attach_late(weft__stage *self)
{
    if (!weft__listen_late(self->source, &self->listener, WEFT__HOLD))
        weft__stage_fire_new(self);
    return 0;
}

/* Hands out the new stage's future, and has it listen. */
static inline int attach(weft__stage *self, weft_future *source, weft_future **next)
{
    if (weft__likely(next))
        *next = &self->rich.future;
    bool is_first = weft__listen_first(source, &self->listener, WEFT__HOLD);
    return weft__likely(is_first) ? 0 : attach_late(self);
}

[[gnu::noinline]] static int add_slowly(weft_future *source, const weft_stage *stage,
                                        weft_future **next)
{
    if (next)
        *next = nullptr;
    int error = check(source, stage);
    if (error)
        return error;
    weft__stage *self = stage->release ? weft__take_block(WEFT__DETAILED_STAGE)
                                       : weft__take_block(WEFT__SHORT_STAGE);
    if (!self)
        return weft__refuse_memory("a stage");
    init(self, source, *stage, next != nullptr);
    if (stage->run_on)
        weft__retain(stage->run_on);
    return attach(self, source, next);
}

/* Most stages have no release callback. Those are added here, with no call to return from. */
int weft_future_then(weft_future *source, const weft_stage *stage, weft_future **next)
{
    if (weft__unlikely(!source) || weft__unlikely(!stage))
        return add_slowly(source, stage, next);
    weft_executor *ex = stage->run_on;
    if (weft__unlikely(weft__is_kept(source)) ||
        weft__unlikely(source->generation != weft__generation) || weft__unlikely(!stage->fn) ||
        weft__unlikely(stage->release) ||
        weft__unlikely(!weft__has_block_at_hand(WEFT__SHORT_STAGE)))
        return add_slowly(source, stage, next);
    if (weft__unlikely(ex)) {
        if (ex->generation != weft__generation)
            return add_slowly(source, stage, next);
        weft__retain(ex);
    }
    weft_stage bare = {.fn = stage->fn, .arg = stage->arg, .run_on = ex, .always = stage->always};
    weft__stage *self = weft__take_block_at_hand(WEFT__SHORT_STAGE);
    init(self, source, bare, next != nullptr);
    return attach(self, source, next);
}
