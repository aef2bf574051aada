/* Threads and time. A thread is a coroutine with its own copy of the thread-local variables.
 *
 * Threads stand in a line, in random order, and the first that is awake runs. At any step it may be
 * sent further back, often to the very end, where it stalls until all others sleep. Each schedule
 * also draws a few places in the code at which that is far more likely, so that a narrow window on
 * a rare path is tried as often as one on a common path. */
#include <link.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>

#include "internal.h"

enum {
    STACK_SIZE = (128 << 10) + 1344, /* uneven, or all stacks would share their cache sets */
    LOCALS_SIZE = 1024,
    GLOBALS_SIZE = 64 << 10,
    LONGEST_TURN = 512, /* steps, so that a spin starves neither others nor time */
    CERTAIN = 1 << 16,  /* as odds */
};

typedef struct {
    enum { AWAKE, ASLEEP, ENDED } state;
    bool claimed;    /* joined or detached */
    const void *key; /* that it sleeps on; NULL once it has been woken */
    weft_ns deadline;
    void *(*run)(void *);
    void *arg;
    jmp_buf birth, resume;
    unsigned char locals[LOCALS_SIZE];
} thread;

int self, steps;
bool tracing;

static thread threads[MOST_THREADS];
static int line[MOST_THREADS], thread_count;
static int turn_ends_at = LONGEST_TURN; /* the library's constructors take a few steps too */
static jmp_buf finished;
static uint64_t random_state;
static weft_ns now, next_deadline; /* which may be too early */
static bool leftovers_allowed;

/* How this schedule behaves. */
static struct {
    int odds;           /* of being sent back at a step */
    uint64_t site_hash; /* a site is risky if its product with this is below... */
    uint64_t risky;     /* ...this */
    bool ignores_yields;
    int time_jumps;
    weft_ns tick; /* for each reading of the clock */
} mood;

/* ---- Chance: splitmix64. */

static uint64_t random_bits(void)
{
    uint64_t bits = random_state += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

int pick(int choices)
{
    return (int)((random_bits() >> 32) * (uint64_t)choices >> 32);
}

/* ---- Time. */

static void advance_to(weft_ns time)
{
    now = time;
    if (now < next_deadline)
        return;
    next_deadline = WEFT_FOREVER;
    for (thread *each = threads; each < threads + thread_count; each++) {
        if (each->state == ASLEEP && each->deadline <= now)
            each->state = AWAKE;
        else if (each->state == ASLEEP && each->deadline < next_deadline)
            next_deadline = each->deadline;
    }
}

static bool jump_to_deadline_within(weft_ns reach)
{
    next_deadline = now; /* has it worked out anew */
    advance_to(now);
    if (next_deadline - now > reach)
        return false;
    trace(nullptr, "time jumps by %lld ns", (long long)(next_deadline - now));
    advance_to(next_deadline);
    return true;
}

weft_ns virtual_now(void)
{
    return now;
}

weft_ns read_clock(void)
{
    advance_to(now + mood.tick);
    return now;
}

/* ---- Switching. */

static void *live_locals; /* the real thread's */
static unsigned char first_locals[LOCALS_SIZE];
static size_t locals_size;

[[noreturn]] static void resume(int next)
{
    self = next;
    memcpy(live_locals, threads[next].locals, locals_size);
    _longjmp(threads[next].resume, 1);
}

static int first_awake(void)
{
    for (int i = 0; i < thread_count; i++)
        if (threads[line[i]].state == AWAKE)
            return line[i];
    return -1;
}

[[noreturn]] static void finish(void)
{
    for (int i = 0; i < thread_count; i++) {
        if (threads[i].state != ENDED && (i == 0 || !leftovers_allowed))
            fail("deadlock: thread %d sleeps, and nothing will wake it", i);
    }
    for (int i = 1; i < thread_count && !leftovers_allowed; i++) {
        if (!threads[i].claimed)
            fail("leak: thread %d was neither joined nor detached", i);
    }
    _longjmp(finished, 1);
}

static void run_first(void)
{
    while (first_awake() < 0) {
        flush_stores();
        if (!jump_to_deadline_within(HORIZON))
            finish();
    }
    int next = first_awake();
    if (next == self)
        return;
    memcpy(threads[self].locals, live_locals, locals_size);
    if (!_setjmp(threads[self].resume))
        resume(next);
}

static void move_in_line(int id, int to)
{
    int at = 0;
    while (line[at] != id)
        at++;
    for (; at < to; at++)
        line[at] = line[at + 1];
    for (; at > to; at--)
        line[at] = line[at - 1];
    line[to] = id;
}

static void stand_back(bool last)
{
    move_in_line(self, last ? thread_count - 1 : pick(thread_count));
    if (mood.time_jumps > 0 && pick(2))
        mood.time_jumps -= jump_to_deadline_within(SOON);
    run_first();
}

void step(const void *site)
{
    bool risky = (uintptr_t)site * mood.site_hash < mood.risky;
    if (steps >= turn_ends_at) {
        /* Turns of one length could end, every time, while a spinning thread holds a lock. */
        turn_ends_at = steps + LONGEST_TURN - pick(LONGEST_TURN / 2);
        jump_to_deadline_within(SOON);
        stand_back(true);
    } else if (pick(CERTAIN) < (risky ? CERTAIN / 2 : mood.odds)) {
        stand_back(pick(4) != 0);
    }
    if (++steps >= MOST_STEPS)
        fail("livelock: still running after %d steps", steps);
}

void give_way(void)
{
    if (!mood.ignores_yields)
        stand_back(true);
}

void print_step(const void *site, const char *format, ...)
{
    printf("%5d  thread %-2d ", steps, self);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    printf(site ? " @%p\n" : "\n", site);
}

/* ---- Sleeping. */

bool sleep_on(const void *key, weft_ns deadline)
{
    if (deadline <= now)
        return false;
    thread *me = &threads[self];
    me->state = ASLEEP;
    me->key = key;
    me->deadline = deadline;
    next_deadline = deadline < next_deadline ? deadline : next_deadline;
    run_first();
    return !me->key;
}

void wake(const void *key, int most)
{
    for (int i = 0; i < thread_count && most > 0; i++) {
        thread *each = &threads[line[i]];
        if (each->state == ASLEEP && each->key == key) {
            each->state = AWAKE;
            each->key = nullptr;
            most--;
        }
    }
    run_first();
}

void sleep_for(weft_ns duration)
{
    trace(nullptr, "sleeps for %lld ns", (long long)duration);
    sleep_on(&now, now + duration);
}

/* ---- A thread's life. */

static int add_thread(void *(*run)(void *), void *arg)
{
    int id = thread_count++;
    thread *new = &threads[id];
    new->state = AWAKE;
    new->claimed = false;
    new->run = run;
    new->arg = arg;
    memcpy(new->resume, new->birth, sizeof new->resume);
    memcpy(new->locals, first_locals, locals_size);
    line[id] = id;
    move_in_line(id, pick(thread_count));
    return id;
}

int start_thread(void *(*run)(void *), void *arg)
{
    if (thread_count == MOST_THREADS)
        return -1;
    int id = add_thread(run, arg);
    trace(nullptr, "starts thread %d", id);
    learn_from(self, id);
    run_first();
    return id;
}

void end_thread(void)
{
    trace(nullptr, "ends");
    threads[self].state = ENDED;
    wake(&threads[self], 1);
    unreachable();
}

void detach(int id)
{
    if (threads[id].claimed)
        fail("thread %d is joined or detached twice", id);
    threads[id].claimed = true;
}

void join(int id)
{
    trace(nullptr, "joins thread %d", id);
    detach(id);
    while (threads[id].state != ENDED)
        sleep_on(&threads[id], WEFT_FOREVER);
    learn_from(id, self);
}

int other_threads(void)
{
    int count = -1;
    for (int i = 0; i < thread_count; i++)
        count += threads[i].state != ENDED;
    return count;
}

/* ---- Schedules. */

/* The library's variables, which the Makefile gathers in one section. */
extern unsigned char __start_library_globals[], __stop_library_globals[];
static unsigned char first_globals[GLOBALS_SIZE];
static size_t globals_size;

static int find_locals(struct dl_phdr_info *program, size_t, void *)
{
    for (size_t i = 0; i < program->dlpi_phnum; i++)
        if (program->dlpi_phdr[i].p_type == PT_TLS)
            locals_size = program->dlpi_phdr[i].p_memsz;
    live_locals = program->dlpi_tls_data;
    return 1;
}

/* A stack is entered once this way. Each thread that uses it then starts by a jump to `birth`. */
static void thread_main(void)
{
    if (!_setjmp(threads[self].birth))
        _longjmp(finished, 1);
    threads[self].run(threads[self].arg);
    end_thread();
}

static void set_up(void)
{
    static alignas(16) unsigned char stacks[MOST_THREADS][STACK_SIZE];
    dl_iterate_phdr(find_locals, nullptr);
    globals_size = (uintptr_t)__stop_library_globals - (uintptr_t)__start_library_globals;
    if (locals_size > LOCALS_SIZE || globals_size > GLOBALS_SIZE)
        fail("the library's variables have outgrown LOCALS_SIZE or GLOBALS_SIZE");
    memcpy(first_locals, live_locals, locals_size);
    memcpy(first_globals, __start_library_globals, globals_size);
    for (self = 0; self < MOST_THREADS; self++) {
        static ucontext_t context;
        getcontext(&context);
        context.uc_stack = (stack_t){.ss_sp = stacks[self], .ss_size = STACK_SIZE};
        makecontext(&context, thread_main, 0);
        if (!_setjmp(finished))
            setcontext(&context);
    }
}

static void draw_mood(void)
{
    mood.odds = CERTAIN >> (3 + pick(7));
    mood.site_hash = random_bits() | 1;
    mood.risky = pick(4) ? UINT64_MAX >> (4 + pick(3)) : 0;
    mood.ignores_yields = pick(3) != 0;
    mood.time_jumps = pick(5);
    mood.tick = (10 << pick(4)) * WEFT_MICROSECOND;
}

static void *call_scenario(void *scenario)
{
    (*(void (**)(void))scenario)();
    return nullptr;
}

void allow_leftovers(void)
{
    leftovers_allowed = true;
}

void run_schedule(void (*scenario)(void), uint64_t seed)
{
    if (!live_locals)
        set_up();
    memcpy(__start_library_globals, first_globals, globals_size);
    random_state = seed;
    thread_count = steps = 0;
    turn_ends_at = LONGEST_TURN;
    now = WEFT_SECOND + pick(1 << 30);
    next_deadline = WEFT_FOREVER;
    leftovers_allowed = false;
    draw_mood();
    reset_atomics();
    reset_races();
    reset_heap();
    reset_system();

    if (!_setjmp(finished))
        resume(add_thread(call_scenario, &scenario));
    if (!leftovers_allowed) {
        check_heap_is_empty();
        check_descriptors_are_closed();
    }
}
