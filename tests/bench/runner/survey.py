"""The wider survey: every call that does work, on sizes and shapes that have no goal of their own.

Weft should be behind no peer, and nothing should grow faster than its input.
"""
from .contestants import (
    DISPATCH, EVENT, EXECUTOR, FORKJOIN, GLIB, JDK, JDK_25_FORKJOIN, JDK_FORKJOIN, LIBEVENT, LIBUV,
    OPENMP, QSORT, RAYON, RAYON_UNSTABLE, SCHEDULED, TASKFLOW, TBB,
)
from .model import LINEAR, Goal, workloads_of

THREADS = (1, 2, 16, 64)
JDK_POOLS = (*JDK, *JDK_FORKJOIN)
POOLS = (*JDK_POOLS, *TBB, TASKFLOW)
STEALERS = (RAYON, *TBB)

# Each kind of executor: Weft's driver, the settings that choose it, and the peers that have one.
KINDS = {
    "fixed": (EXECUTOR, {}, POOLS),
    "forkjoin": (FORKJOIN, {}, POOLS),
    "scheduled": (SCHEDULED, {"kind": "scheduled"}, JDK),
    "single": (EXECUTOR, {"kind": "single"}, (*JDK, GLIB)),
    "event": (EVENT, {"kind": "single"}, (*JDK, GLIB)),
    "serial": (EXECUTOR, {"serials": 1}, (DISPATCH,)),
    "cached": (EXECUTOR, {"kind": "cached", "count": 10_000}, JDK),
    "bounded": (EXECUTOR, {"kind": "bounded", "capacity": 100}, JDK),
    "priority": (EXECUTOR, {"kind": "priority", "priority_bits": 4}, JDK),
    "custom": (EXECUTOR, {"kind": "custom", "capacity": 100}, JDK),
    "direct": (EXECUTOR, {"kind": "direct"}, ()),
}


def on_kinds(kinds, name, about, shape, *, among=None, only_weft=None, **settings):
    """One workload for each kind. `among` narrows its peers; `only_weft` are Weft's settings."""
    for kind in kinds.split():
        weft, choice, peers = KINDS[kind]
        w = workloads_of("survey", weft.varied(**only_weft or {}))
        rivals = [peer for peer in peers if among is None or peer in among]
        yield w(f"{kind}.{name}", about, shape, rivals, **{"count": 100_000, **choice, **settings})


def executing():
    for n in THREADS:
        yield from on_kinds(" ".join(KINDS), f"threads{n}",
                            f"empty tasks, with {n} workers and {n} producers",
                            "burst", workers=n, producers=n)
    for name, ns in (("100ns", 100), ("1us", 1000), ("10us", 10_000), ("100us", 100_000)):
        yield from on_kinds("fixed forkjoin", f"work{name}", f"tasks of {ns / 1000:g} µs",
                            "burst", work_ns=ns, count=min(100_000, 40_000_000 // ns))
    for name, bits in (("thousand", 10), ("billion", 30)):
        yield from on_kinds("priority", name, f"empty tasks, with a {name} priorities",
                            "burst", priority_bits=bits)
    yield from on_kinds("fixed forkjoin scheduled serial", "nested",
                        "each task executes two more", "nested", depth=17)
    for name, about, option in (
        ("named", "`weft_submit_task` with a name and a release", {"named": 1}),
        ("hooks", "before and after hooks", {"hooks": 1}),
        ("libc", "libc's allocator", {"allocator": "libc"}),
    ):
        yield from on_kinds("fixed forkjoin scheduled", name, f"empty tasks, with {about}",
                            "burst", only_weft=option)
    for name, option in (("measure", {"measure": 1}), ("trace", {"trace": 10_000})):
        yield from on_kinds("fixed forkjoin scheduled", name, f"empty tasks, with `weft_{name}` on",
                            "burst", among=(), only_weft=option)
    w = workloads_of("survey", EXECUTOR, count=50_000, capacity=100)
    for policy in ("abort", "caller_runs", "discard", "discard_oldest", "forward"):
        yield w(f"overload.{policy}", "offer tasks to a pool that is full", "overload", JDK,
                policy=policy)
    for n in (2, 64):
        # A fixed pool must start every thread here, which ForkJoinPool does not.
        for kinds, java in (("fixed scheduled", JDK), ("forkjoin", JDK_POOLS)):
            yield from on_kinds(kinds, f"lifetime{n}",
                                f"create a pool of {n}, run {n} tasks, close it",
                                "lifetime", among=(*java, TASKFLOW), workers=n, count=256 // n)
    yield from on_kinds("fixed", "lifetime_spec", "create a pool of 2 from a spec, use and close it",
                        "lifetime", among=(), only_weft={"kind": "spec"}, workers=2, count=128)
    yield from on_kinds("event", "lifetime", "create an event loop, run a task, close it",
                        "lifetime", among=JDK, workers=1, count=128)


def waiting():
    for name, about, size in (
        ("futures", "submit 100, join each", {"batch": 100, "count": 20_000}),
        ("roundtrip", "submit one, join it", {"batch": 1, "count": 1000}),
    ):
        yield from on_kinds("fixed forkjoin scheduled single event serial cached", name, about,
                            "futures", **size)
        for n in (1, 64):
            yield from on_kinds("fixed forkjoin", f"{name}{n}", f"{about}, with {n} workers",
                                "futures", workers=n, **size)
    yield from on_kinds("fixed", "futures_libc", "submit 100, join each, with libc's allocator",
                        "futures", only_weft={"allocator": "libc"}, batch=100, count=20_000)
    for name, about, shape, size in (
        ("invoke", "`weft_invoke`", "invoke_all", {"batch": 1, "count": 1000}),
        ("invoke_all", "`weft_invoke_all` of 500", "invoke_all", {"batch": 500}),
        ("invoke_any", "`weft_invoke_any` of 10", "invoke_any", {"batch": 10, "count": 10_000}),
        ("cancel", "queue 100k futures behind busy workers, and cancel them", "cancel", {}),
    ):
        yield from on_kinds("fixed forkjoin scheduled", name, about, shape, among=JDK_POOLS, **size)
    yield from on_kinds("fixed forkjoin scheduled", "await_idle",
                        "execute 10, then `weft_await_idle`",
                        "await_idle", among=(), batch=10, count=10_000)
    w = workloads_of("survey", EXECUTOR, count=100_000)
    yield w("completions", "submit 100, take each from a completion set",
            "completions", JDK, batch=100, count=20_000)
    yield w("future_all", "100 promises and `weft_future_all`", "combine", JDK, batch=100)
    yield w("future_any", "4 promises and `weft_future_any`", "combine", JDK, batch=4, any=1)
    yield w("short_chains", "chains of 4 inline stages", "stages", JDK, batch=4)


def timing():
    w = workloads_of("survey", SCHEDULED, count=100_000)
    locking = (JDK_25_FORKJOIN, *JDK, LIBEVENT)
    yield w("timers.few", "set and cancel 2000 timers", "arm_cancel", (*locking, LIBUV), count=2000)
    for n in (16, 64):
        yield w(f"timers.threads{n}", f"set and cancel timers from {n} threads",
                "arm_cancel", locking, producers=n)
    yield w("timers.reset_few", "push back one of 100 timeouts",
            "reset", (LIBEVENT, LIBUV), live=100)
    yield w("timers.shower", "10k timers due within 100 ms", "storm", locking,
            Goal("cpu", ratio=1), Goal("p99", ratio=1), count=10_000, window_ms=100)
    yield w("timers.cancel_after", "a deadline on a future that settles in time",
            "cancel_after", JDK, batch=1)
    yield w("loop.run", "give a loop 100 tasks and run them", "drive_loop", (), batch=100)
    yield w("loop.advance", "10k timers in a virtual day",
            "drive_loop", (), batch=10_000, virtual=1)
    yield w("cron.local", "`weft_cron_next` for office hours",
            "cron_next", (), count=1000, batch=100)
    yield w("cron.rare", "`weft_cron_next` for 29 February",
            "cron_next", (), count=100, batch=10, rare=1)
    w = workloads_of("survey", SCHEDULED.varied(allocator="libc"), count=100_000)
    yield w("timers.libc", "set and cancel timers, with libc's allocator", "arm_cancel", locking)


def forking():
    w = workloads_of("survey", FORKJOIN)
    loopers = (OPENMP, *STEALERS)
    for n in (1, 16, 64):
        yield w(f"join.threads{n}", f"fib(29) with {n} workers", "fib", [RAYON], n=29, workers=n)
        yield w(f"for.threads{n}", f"add 100k floats with {n} workers",
                "loop", loopers, size=100_000, count=100, workers=n)
    yield w("join.outside", "fib(29) from outside, on the common pool",
            "fib", [RAYON], n=29, common=1)
    yield w("join.small", "fib(15), entering the pool for it", "fib", STEALERS, n=15)
    for name, size in (("100", 100), ("100k", 100_000), ("10M", 10_000_000)):
        repeats = min(10_000, 20_000_000 // size)
        yield w(f"for.{name}", f"add {name} floats", "loop", loopers, size=size, count=repeats)
        yield w(f"reduce.{name}", f"sum {name} floats", "reduce", loopers, size=size, count=repeats)
    yield w("for.uneven", "10k indices whose cost rises from 0 to 2 µs",
            "loop", loopers, size=10_000, count=4, uneven=1)
    yield w("for.fixed", "add 100k floats on a fixed pool",
            "loop", loopers, size=100_000, count=200, kind="fixed")
    for kind in ("forkjoin", "fixed"):
        yield w(f"scope.{kind}", f"100k empty children in a scope, on a {kind} pool",
                "scope", STEALERS, count=100_000, kind=kind)
    for name, count in (("1k", 1000), ("100k", 100_000)):
        yield w(f"sort.{name}", f"{name} random `long`",
                "sort", (*STEALERS, RAYON_UNSTABLE, QSORT), count=count)
    yield w("blocking", "an empty blocking section", "blocking", (), count=10_000, batch=10_000)


def inspecting():
    w = workloads_of("survey", EXECUTOR, count=100, batch=1, measure=1)
    for call in ("get_stats", "set_limits", "dump", "prometheus"):
        yield w(f"monitor.{call}", "one call, on a pool that is being measured", "inspect", (),
                call=call)
    yield w("monitor.write_trace", "write a trace of 1000 events", "inspect", (),
            call="write_trace", trace=1000, count=5)


def growing():
    """The cost of an item at 500k, beside its cost at 50k. Those in `sized` take the size."""
    for name, weft, shape, sized, settings in (
        ("priority", EXECUTOR, "burst", ["count"], {"kind": "priority", "priority_bits": 4}),
        ("cancel", EXECUTOR, "cancel", ["count"], {}),
        ("cancel_priority", EXECUTOR, "cancel", ["count"], {"kind": "priority"}),
        ("discard_oldest", EXECUTOR, "overload", ["count", "backlog"],
         {"policy": "discard_oldest", "capacity": 100}),
        ("invoke_all", EXECUTOR, "invoke_all", ["count", "batch"], {}),
        ("stages", EXECUTOR, "stages", ["count", "batch"], {}),
        ("completions", EXECUTOR, "completions", ["count", "batch"], {}),
        ("serials", EXECUTOR, "burst", ["count", "serials"], {}),
        ("virtual_timers", SCHEDULED, "drive_loop", ["count", "batch"], {"virtual": 1}),
        ("scope", FORKJOIN, "scope", ["count"], {}),
    ):
        smaller = weft.varied("at 50k", **dict.fromkeys(sized, 50_000))
        yield workloads_of("survey", weft)(
            f"growth.{name}", "the cost of an item at 500k, beside its cost at 50k", shape,
            [smaller], LINEAR, **dict.fromkeys(sized, 500_000), **settings)


def counting():
    """What predicts behaviour on more cores than the machine has."""
    peers = (*TBB, TASKFLOW, GLIB)
    for counter, about, count in (
        ("futex", "futex calls", 100_000),
        ("atomics", "atomic instructions", 10_000),
    ):
        for name, weft, shape, rivals, settings in (
            ("burst1", EXECUTOR, "burst", peers, {}),
            ("burst64", EXECUTOR, "burst", peers, {"workers": 64, "producers": 64}),
            ("futures", EXECUTOR, "futures", peers, {"batch": 1000}),
            ("roundtrip", EXECUTOR, "futures", peers, {"batch": 1, "count": 1000}),
            ("forkjoin", FORKJOIN, "burst", peers, {}),
            ("join", FORKJOIN, "fib", (RAYON,), {"n": 24, "count": 75_024}),  # its joins
            ("timer", SCHEDULED, "arm_cancel", (), {}),
        ):
            yield workloads_of("counts", weft, count=count)(
                f"{counter}.{name}", f"{about} for each item of {name}", shape, rivals,
                Goal(counter), counter=counter, **settings)


def workloads():
    return [*executing(), *waiting(), *timing(), *forking(), *inspecting(), *growing(), *counting()]
