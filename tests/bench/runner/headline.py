"""The workloads that Weft's speed goals are stated for."""
from .contestants import (
    DISPATCH, EVENT, EXECUTOR, FORKJOIN, GLIB, JDK, JDK_25_FORKJOIN, JDK_FORKJOIN, LIBEVENT, LIBUV,
    OPENMP, QSORT, RAYON, RAYON_UNSTABLE, SCHEDULED, SERIAL, TASKFLOW, TBB,
)
from .model import LINEAR, Goal, workloads_of

POOLS = (*JDK, *JDK_FORKJOIN, *TBB, TASKFLOW, DISPATCH, GLIB)
ASLEEP = (Goal("wakeups", limit=0), Goal("cpu", limit=1e6))
GOES_BACK = Goal("kept", limit=10)


def pools():
    w = workloads_of("pools", EXECUTOR, count=400_000)
    yield w("burst1", "one outside thread executes 400k empty tasks; until all have run",
            "burst", POOLS, Goal(ratio=3), every_version=True)
    yield w("burst4", "the same from four threads",
            "burst", POOLS, Goal(ratio=2), every_version=True, producers=4)
    yield w("single", "burst1 on the single executor",
            "burst", (*JDK, DISPATCH, GLIB), Goal(ratio=3), every_version=True, kind="single")
    yield w("bounded", "burst1 through an array queue of 1024, blocking when full",
            "burst", JDK, Goal(ratio=2), every_version=True, kind="bounded", capacity=1024)
    yield w("cached", "50k empty tasks through the cached pool",
            "burst", JDK, kind="cached", count=50_000)
    yield w("priority", "burst1 through the priority queue, with 16 priorities",
            "burst", JDK, kind="priority", priority_bits=4)
    yield w("futures", "submit 1000, join each, repeat",
            "futures", (*JDK, *JDK_FORKJOIN, *TBB, TASKFLOW), Goal(ratio=2), every_version=True,
            count=200_000, batch=1000)
    yield w("roundtrip", "submit one, join it, repeat",
            "futures", POOLS, Goal(ratio=5), count=2000, batch=1)
    yield w("trickle", "process CPU for each empty task, at one every 2 ms",
            "trickle", (DISPATCH, GLIB, *JDK), Goal("cpu", ratio=1 / 1.15), count=80)
    yield w("idle", "wake-ups and CPU of a fixed pool in 10 s with nothing to do",
            "idle", (), *ASLEEP, seconds=10)
    yield w("crowded", "burst1 with 64 workers on one CPU",
            "burst", [EXECUTOR.varied("one worker", workers=1)], Goal(ratio=1 / 2),
            workers=64, cpus=1)
    yield w("measured", "burst1 with `weft_measure` on",
            "burst", [EXECUTOR.varied("measure off", measure=0)], Goal(), measure=1)
    yield w("measured_off", "burst1 with `weft_measure` switched on, then off",
            "burst", [EXECUTOR.varied("never on", measure=0, then_off=0)], Goal(),
            measure=1, then_off=1)
    yield w("burst1_x10", "burst1 with 4M tasks",
            "burst", [EXECUTOR.varied("at 400k", count=400_000)], LINEAR,
            count=4_000_000)
    yield w("task_memory", "1M queued `weft_execute` tasks",
            "queued_memory", (), Goal("bytes", limit=32), GOES_BACK, count=1_000_000)
    yield w("future_memory", "500k futures, held after their tasks have run",
            "future_memory", (), Goal("bytes", limit=96), GOES_BACK, count=500_000)


def timers():
    w = workloads_of("timers", SCHEDULED, count=1_000_000)
    locking = (JDK_25_FORKJOIN, *JDK, LIBEVENT)
    yield w("arm_cancel", "set 1M timers of 10 to 60 s, cancel them in scattered order",
            "arm_cancel", locking, Goal(ratio=2))
    yield w("arm_cancel4", "the same from four threads",
            "arm_cancel", locking, Goal(ratio=1), Goal("arm", ratio=1), producers=4)
    yield w("arm_cancel_x10", "the same from one thread, with 10M timers",
            "arm_cancel", [SCHEDULED.varied("at 1M", count=1_000_000)], LINEAR,
            count=10_000_000)
    yield w("reset", "push back a random one of 100k live 30 s timeouts",
            "reset", (LIBEVENT, LIBUV, JDK_25_FORKJOIN), Goal(ratio=4), count=500_000, live=100_000)
    yield w("tick", "median lateness of a 1 ms fixed-rate timer, and CPU for each run",
            "tick", locking, Goal("lateness", ratio=2), Goal("cpu", ratio=1 / 1.25), ticks=200)
    yield w("tick_churn", "p99 lateness of that timer while 1M others are set, and cancelled 20 ms "
            "before they are due",
            "tick_churn", (JDK_25_FORKJOIN, LIBEVENT), Goal("p99", ratio=1), ticks=1000)
    yield w("storm", "1M timers due within one second: CPU for each, and p99 lateness",
            "storm", (JDK_25_FORKJOIN, LIBEVENT), Goal("cpu", ratio=2), Goal("p99", ratio=2),
            window_ms=1000)
    yield w("idle_timers", "5 s of a scheduled executor whose only timer is an hour away",
            "idle", (), *ASLEEP, seconds=5, far_timer=1)
    yield w("timer_memory", "1M pending timers",
            "timer_memory", (), Goal("bytes", limit=128), GOES_BACK)
    yield w("timer_memory_woken", "the same, once each has been retained",
            "timer_memory", (), Goal("bytes", limit=128), woken=1)
    yield w("arm_cancel_libc", "arm_cancel with libc's allocator, which gives each round's memory back",
            "arm_cancel", locking, Goal(ratio=1), allocator="libc")


def coarse_joins(w):
    """Work that a runtime tuned for fine joins may hide from its other workers."""
    shapes = (
        ("leaves", "one join of two 20 ms leaves, made while the other worker is briefly busy",
         "leaves", {"leaf_us": 20_000}),
        ("leaves_sleep", "the same with leaves that sleep",
         "leaves", {"leaf_us": 20_000, "sleep": 1}),
        ("comb", "`f(n) = join(f(n-1), 200 µs leaf)`, n = 200",
         "comb", {"leaf_us": 200, "n": 200}),
        ("comb_mirror", "`f(n) = join(200 µs leaf, f(n-1))`",
         "comb", {"leaf_us": 200, "n": 200, "mirror": 1}),
    )
    for name, about, shape, settings in shapes:
        for suffix, variant, context in (
            ("", about, {}),
            ("_after_fine", f"{name} straight after fib(24)", {"after": 24}),
            ("_enclosed", f"{name} under 40 enclosing joins", {"enclosing": 40}),
        ):
            yield w(name + suffix, variant, shape, [SERIAL], Goal(ratio=1.8),
                    workers=2, warmup_ms=0, measure_ms=0, **settings, **context)


def forkjoin(workers):
    w = workloads_of("forkjoin", FORKJOIN)
    stealers = (RAYON, *TBB)
    yield w("fib", "fib(35), with a join at every level",
            "fib", (*stealers, *JDK_FORKJOIN), Goal(ratio=6), n=35)
    yield w("fib_lazy", "the same, asking `weft_should_fork()` at every level; the floor is plain "
            "recursion divided among the workers, and the goal is 1.25 times that",
            "fib", [SERIAL], Goal(ratio=workers / 1.25), n=35, lazy=1)
    yield w("fib_lazy_plain", "the same, calling plain recursion once `weft_should_fork()` is false",
            "fib", [SERIAL], Goal(ratio=workers / 1.25), n=35, lazy=2)
    yield w("queens", "13 queens, with a join for every candidate square",
            "queens", stealers, Goal(ratio=2), n=13)
    yield from coarse_joins(w)
    scales = (Goal(ratio=1.9, than=SERIAL.label), Goal(ratio=1))
    yield w("matmul", "a recursive product of 1024² floats",
            "matmul", (SERIAL, *stealers), *scales, n=1024)
    yield w("uts", "an unbalanced random tree, at 200 ns a node",
            "uts", (SERIAL, *stealers), *scales, roots=4000)
    yield w("small_loop", "`parallel_for` adding 4096 floats, from outside the pool, repeated",
            "loop", (OPENMP, *stealers), Goal(ratio=2), count=10_000, size=4096)
    sorters = (*stealers, RAYON_UNSTABLE)
    yield w("sort", "5M random `long`, through a comparison function pointer",
            "sort", (*sorters, QSORT), Goal(ratio=2, than="oneTBB"), Goal(ratio=1), count=5_000_000)
    for order, about in (("sorted", "in order"), ("reversed", "reversed"), ("few", "of 16 values")):
        yield w(f"sort_{order}", f"2M `long` {about}",
                "sort", sorters, count=2_000_000, input=order)
    yield w("sort_wide", "500k random elements of 100 bytes",
            "sort", sorters, count=500_000, wide=1)
    yield w("trickle_forkjoin", "trickle on the fork-join pool, by turns with the fixed pool",
            "trickle_by_turns", (), Goal("cpu", ratio=1, beside="fixed_pool"), count=40, pairs=40)
    yield w("idle_forkjoin", "5 s of a fork-join pool with nothing to do",
            "idle", (), *ASLEEP, seconds=5)


def composition():
    w = workloads_of("composition", EXECUTOR, count=400_000)
    yield w("stage_inline", "chain 1000 stages to a promise, settle it, join the last",
            "stages", JDK, Goal(ratio=2), batch=1000)
    yield w("stage_pool", "the same with each stage on a pool",
            "stages", (*JDK, *JDK_FORKJOIN), Goal(ratio=2), batch=1000, count=100_000, on_pool=1)
    yield w("serial1", "burst1 through one serial executor",
            "burst", [DISPATCH], Goal(ratio=2), serials=1)
    yield w("serial1000", "burst1 dealt in turn to 1000 serial executors",
            "burst", [DISPATCH], Goal(ratio=2), serials=1000)
    yield w("serial_memory", "100k idle serial executors",
            "serial_memory", (), Goal("bytes", limit=256), count=100_000)
    w = workloads_of("composition", EVENT)
    yield w("offload1", "run a task on a pool and complete it on the event loop, one at a time",
            "offload", [LIBUV], Goal(ratio=2), count=2000, in_flight=1)
    yield w("offload1000", "the same with 1000 in flight",
            "offload", [LIBUV], Goal(ratio=2), count=200_000, in_flight=1000)


def workloads(workers):
    return [*pools(), *timers(), *forkjoin(workers), *composition()]
