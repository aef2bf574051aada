/* Making, naming and freeing the part that all executors share. */
#include "executor/executor.h"

#include <stdio.h>
#include <weft/monitor.h>

#include "executor/crew/internal.h"
#include "executor/monitor/monitor.h"
#include "executor/policy.h"
#include "executor/source.h"

static weft__settings *new_settings(const weft_executor *ex, const char *name)
{
    static _Atomic unsigned last_number;
    char numbered[32];
    if (!name || !*name) {
        snprintf(numbered, sizeof numbered, "%s-%u", ex->kind->name,
                 weft__fetch_add(&last_number, 1, relaxed) + 1);
        name = numbered;
    }
    size_t name_size = strlen(name) + 1;
    weft__settings *settings = weft__allocate_zeroed(1, sizeof *settings + name_size);
    if (settings)
        settings->name = memcpy(settings + 1, name, name_size);
    else
        weft__refuse_memory("an executor");
    return settings;
}

void weft__executor_init_plain(weft_executor *ex, const weft__kind *kind, uint32_t flags)
{
    ex->kind = kind;
    ex->generation = weft__generation;
    atomic_init(&ex->flags, flags);
    atomic_init(&ex->references, 2);
}

int weft__executor_init(weft_executor *ex, const weft__kind *kind, uint32_t flags, const char *name,
                        const weft_rejection *rejection, const weft_hooks *hooks)
{
    if (hooks && (hooks->before_execute || hooks->after_execute))
        flags |= WEFT__HOOKED;
    weft__executor_init_plain(ex, kind, flags);
    int error = rejection ? weft__check_rejection(ex, rejection) : 0;
    if (error)
        return error;
    weft__settings *settings = new_settings(ex, name);
    if (!settings)
        return WEFT_NO_RESOURCES;

    if (hooks)
        settings->hooks = *hooks;
    if (rejection)
        weft__install_rejection_locked(settings, rejection); /* nobody else has it yet */
    atomic_init(&ex->settings, settings);
    return 0;
}

weft__settings *weft__settings_of(weft_executor *ex)
{
    weft__settings *settings = weft__load(&ex->settings, acquire);
    if (settings)
        return settings;
    weft__settings *made = new_settings(ex, nullptr);
    if (!made || weft__compare_exchange(&ex->settings, &settings, made, acq_rel))
        return made;
    weft__free(made);
    return settings;
}

const weft_hooks *weft__hooks_of(const weft_executor *ex)
{
    static const weft_hooks none;
    const weft__settings *settings = weft__load(&ex->settings, acquire);
    return settings ? &settings->hooks : &none;
}

void weft__set_flags_locked(weft_executor *ex, uint32_t mask, uint32_t flags)
{
    uint32_t before = weft__flags_of(ex);
    while ((before & mask) != flags &&
           !weft__compare_exchange(&ex->flags, &before, (before & ~mask) | flags, seq_cst)) {
    }
}

static void free_settings(weft__settings *settings)
{
    if (!settings)
        return;
    weft__attachment *attachment = weft__load(&settings->attachment, acquire);
    if (attachment)
        attachment->destroy(attachment);
    weft__monitor_destroy(weft__load(&settings->monitor, acquire));
    weft__release(settings->rejection.fallback);
    weft__free(settings);
}

void weft__discard(weft_executor *ex)
{
    weft_executor *target = ex->target;
    if (target) {
        weft__lock(&target->lock);
        weft__list_remove(&weft__settings_of(target)->dependents,
                          &weft__container(ex, weft__dependent, executor)->link);
        weft__unlock(&target->lock);
    }
    if (ex->kind->destroy)
        ex->kind->destroy(ex);
    if (weft__has_crew(ex))
        weft__crew_destroy(weft__crew_of(ex));
    free_settings(weft__load(&ex->settings, acquire));
    weft__free((char *)ex - ex->kind->offset);
    weft__release(target);
}

void weft__release(weft_executor *ex)
{
    if (ex && weft__fetch_sub(&ex->references, 1, acq_rel) == 1)
        weft__discard(ex);
}

const char *weft_get_name(const weft_executor *ex)
{
    if (!ex)
        return "";
    const weft__settings *settings = weft__settings_of((weft_executor *)ex);
    return settings ? settings->name : ex->kind->name;
}

weft_ns weft_now(const weft_executor *ex)
{
    const weft_executor *base = ex ? weft__base_of(ex) : nullptr;
    return base && base->kind->now ? base->kind->now(base) : weft__clock();
}
