/* The thread factory: checking it, and naming workers. */
#include <stdio.h>

#include "executor/crew/internal.h"

static const char number_mark[] = "%d";
enum { MARK_LENGTH = sizeof number_mark - 1, MOST_DIGITS = 10, WIDEST_NICE = 39 };

static int check_factory(const weft_thread_factory *factory)
{
    if (factory->stack_size > SIZE_MAX / 2)
        return weft_set_error(WEFT_INVALID,
                              "threads.stack_size is %zu, which no address space holds",
                              factory->stack_size);
    if (factory->nice < -WIDEST_NICE || factory->nice > WIDEST_NICE)
        return weft_set_error(WEFT_INVALID, "threads.nice is %d; it must be from %d to %d",
                              factory->nice, -WIDEST_NICE, WIDEST_NICE);
    if (factory->cpu_count > 0 && !factory->cpus)
        return weft_set_error(WEFT_INVALID, "threads.cpus is NULL, but threads.cpu_count is %zu",
                              factory->cpu_count);
    int limit = factory->cpu_count > 0 ? weft__cpu_limit() : 0;
    for (size_t i = 0; i < factory->cpu_count; i++)
        if (factory->cpus[i] < 0 || factory->cpus[i] >= limit)
            return weft_set_error(WEFT_INVALID, "threads.cpus[%zu] is %d; the CPUs are 0 to %d", i,
                                  factory->cpus[i], limit - 1);
    return 0;
}

int weft__factory_init(weft__crew *crew, const weft_thread_factory *factory)
{
    static _Atomic unsigned last_pool;
    weft_thread_factory copy = factory ? *factory : (weft_thread_factory){};
    int error = check_factory(&copy);
    if (error)
        return error;
    weft__thread_traits_init(&crew->traits, &copy);

    char standard[32];
    snprintf(standard, sizeof standard, "pool-%u-thread-%s",
             weft__fetch_add(&last_pool, 1, relaxed) + 1, number_mark);
    copy.name = weft__copy_text(copy.name && *copy.name ? copy.name : standard);
    copy.cpus = nullptr;
    crew->factory = copy;
    return copy.name ? 0 : weft__refuse_memory("a thread name");
}

size_t weft__worker_name_size(const weft__crew *crew)
{
    size_t size = strlen(crew->factory.name) + 1;
    for (const char *mark = strstr(crew->factory.name, number_mark); mark;
         mark = strstr(mark + MARK_LENGTH, number_mark))
        size += MOST_DIGITS;
    return size;
}

void weft__name_worker_locked(weft__worker *worker)
{
    weft__crew *crew = worker->crew;
    crew->last_number = crew->last_number % INT32_MAX + 1;
    worker->number = crew->last_number;
    char *to = worker->name;
    for (const char *from = crew->factory.name; *from;) {
        if (strncmp(from, number_mark, MARK_LENGTH) == 0) {
            to += snprintf(to, MOST_DIGITS + 1, "%d", worker->number);
            from += MARK_LENGTH;
        } else {
            *to++ = *from++;
        }
    }
    *to = '\0';
}

/* How much of `text`, which is `length` long, fits in `room` with no UTF-8 character split. */
static int fitting(const char *text, size_t length, int room)
{
    if (length <= (size_t)room)
        return (int)length;
    while (room > 0 && ((unsigned char)text[room] & 0xC0) == 0x80)
        room--;
    return room;
}

void weft__become(const weft__worker *worker)
{
    /* The number is kept whole, then as much as fits of what is before it, then of the rest. */
    const char *pattern = worker->crew->factory.name, *mark = strstr(pattern, number_mark);
    size_t before = mark ? (size_t)(mark - pattern) : strlen(pattern);
    int digits = mark ? snprintf(nullptr, 0, "%d", worker->number) : 0;
    const char *number = worker->name + before, *rest = number + digits;
    int head = fitting(worker->name, before, WEFT__THREAD_NAME_MAX - digits);
    int tail = fitting(rest, strlen(rest), WEFT__THREAD_NAME_MAX - digits - head);

    char name[WEFT__THREAD_NAME_MAX + 1];
    snprintf(name, sizeof name, "%.*s%.*s", head, worker->name, digits + tail, number);
    weft__thread_adopt(&worker->crew->traits, name);
}

const char *weft_thread_name(void)
{
    const weft__worker *worker = weft__this_worker();
    return worker ? worker->name : nullptr;
}
