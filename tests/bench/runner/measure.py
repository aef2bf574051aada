"""Runs one contestant on one workload, and reduces what it prints to medians.

Workloads often share a peer's command line, so that is run only once in a pass. Where Weft is
compared with itself the gap is small, so both sides are always run afresh.
"""
import functools
import os
import re
import shutil
import statistics
import subprocess
import tempfile
from collections import defaultdict

from . import build

TIME_LIMIT = 120  # seconds for one driver; it is what ends the wait for a lost task
ROUNDS = 5


class DriverError(Exception):
    pass


def settings_for(workload, contestant, workers, overrides):
    is_jvm = contestant.driver.startswith("jdk")
    schedule = {"rounds": ROUNDS, "warmup_ms": 500 if is_jvm else 50, "measure_ms": 150}
    if workload.counter:  # a known number of rounds: one to warm up, and ROUNDS
        schedule.update(warmup_ms=0, measure_ms=0)
    return {"workers": workers, **schedule, **workload.settings, **overrides, **contestant.settings}


def command(workload, contestant, settings):
    line = [*build.program(contestant.driver), workload.shape]
    line += [f"{key}={value}" for key, value in settings.items()]
    if "cpus" in settings:
        cpus = sorted(os.sched_getaffinity(0))[: int(settings["cpus"])]
        line = ["taskset", "-c", ",".join(map(str, cpus)), *line]
    if settings.get("allocator") == "libc":  # preloaded, its malloc comes before jemalloc's
        line = ["env", "LD_PRELOAD=libc.so.6", *line]
    return line


def _output_of(line):
    try:
        done = subprocess.run(line, capture_output=True, text=True, timeout=TIME_LIMIT)
    except subprocess.TimeoutExpired:
        raise DriverError(f"no result in {TIME_LIMIT} s") from None
    if done.returncode != 0:
        raise DriverError(done.stderr.strip() or f"exit status {done.returncode}")
    return done


def _medians(line):
    samples = defaultdict(list)
    for figure, value in re.findall(r"^(\w+) (\S+)$", _output_of(line).stdout, re.MULTILINE):
        samples[figure].append(float(value))
    if not samples:
        raise DriverError("printed no figures")
    return {figure: statistics.median(values) for figure, values in samples.items()}


@functools.cache
def _peer_medians(line, _pass_number):
    return _medians(line)


_COUNT_FUTEXES = ("perf", "stat", "-x,", "-e", "syscalls:sys_enter_futex")


@functools.cache
def _futex_calls(line):
    return int(re.search(r"^(\d+),", _output_of([*_COUNT_FUTEXES, *line]).stderr, re.MULTILINE)[1])


@functools.cache
def _atomic_instructions(line):
    with tempfile.NamedTemporaryFile("r") as profile:
        _output_of(["valgrind", "--tool=callgrind", "--collect-bus=yes", "--fair-sched=yes",
                    f"--callgrind-out-file={profile.name}", *line])
        return int(re.search(r"^(?:summary|totals): \d+ (\d+)", profile.read(), re.MULTILINE)[1])


@functools.cache
def counter_lacks(counter):
    """What must be installed or allowed before `counter` can be read, or ''."""
    if counter == "atomics" and not shutil.which("valgrind"):
        return "valgrind"
    if counter == "futex" and (
        not shutil.which("perf")
        or subprocess.run([*_COUNT_FUTEXES, "true"], capture_output=True).returncode != 0
    ):
        return "perf, with access to tracepoints"
    return ""


def measure(workload, contestant, settings, pass_number):
    """The contestant's figures, by name."""
    line = tuple(command(workload, contestant, settings))
    if not workload.counter:
        return _medians(line) if contestant.is_weft else _peer_medians(line, pass_number)
    total = (_futex_calls if workload.counter == "futex" else _atomic_instructions)(line)
    tasks = int(settings["count"]) * (int(settings["rounds"]) + 1)
    return {workload.counter: total / tasks}


def combine(passes):
    """The median of each figure over several passes."""
    return {name: statistics.median(figures[name] for figures in passes) for name in passes[0]}
