"""The command line."""
import argparse
import fnmatch
import itertools
import json
import os
import shlex
import sys
from collections import defaultdict

from . import build, document, headline, measure, survey, table
from .model import judge

RESULTS = build.OUT / "results.json"


def _parser():
    parser = argparse.ArgumentParser(prog="bench", description="Time Weft beside its peers.")
    add = parser.add_argument
    add("names", nargs="*", metavar="WORKLOAD",
        help="a workload, a pattern such as 'sort*', a group, headline (the default) or all")
    add("--list", action="store_true", help="list the workloads and run nothing")
    add("--only", choices=("weft", "peers"), help="run only that side")
    add("--workers", type=int, default=len(os.sched_getaffinity(0)), metavar="N",
        help="default: the CPUs that this process may use")
    add("--passes", type=int, default=1, metavar="N",
        help="let the contestants take N turns each, and report their medians")
    add("--set", action="append", default=[], metavar="KEY=VALUE",
        help="change a driver's parameter, such as count=1000 or rounds=15")
    add("-v", "--verbose", action="store_true", help="show every contestant's figures")
    add("--build", action="store_true", help="build the drivers and run nothing")
    add("--command", action="store_true",
        help="print the command line of Weft's driver, for a profiler, and run nothing")
    add("--saved", action="store_true",
        help="run nothing, and report each workload's last full run instead")
    add("--write", action="store_true",
        help="put the last full run of each workload into docs/performance.md and the chart")
    return parser


def _select(parser, names, headlines, others):
    everything = headlines + others
    chosen = {}
    for name in names or ["headline"]:
        matches = {"headline": headlines, "all": everything}.get(name) or [
            w for w in everything if w.group == name or fnmatch.fnmatchcase(w.name, name)
        ]
        if not matches:
            parser.error(f"no workload or group is called {name!r}; try --list")
        chosen.update((workload.name, workload) for workload in matches)
    return list(chosen.values())


def _entrants(workload, only):
    """Those who will run, and what each of those who cannot is lacking."""
    present, missing = [], {}
    for contestant in (workload.weft, *workload.rivals):
        if only and contestant.is_weft != (only == "weft"):
            continue
        if contestant.newer and not workload.every_version:
            if not build.lacks(contestant.newer.driver):
                continue
        lack = measure.counter_lacks(workload.counter) or build.lacks(contestant.driver)
        if lack:
            missing[contestant.label] = lack
        else:
            present.append(contestant)
    return present, missing


def _run(workload, options, overrides):
    entrants, missing = _entrants(workload, options.only)
    passes, failed = defaultdict(list), {}
    for number, contestant in itertools.product(range(options.passes), entrants):
        settings = measure.settings_for(workload, contestant, options.workers, overrides)
        try:
            if contestant.label not in failed:
                figures = measure.measure(workload, contestant, settings, number)
                passes[contestant.label].append(figures)
        except measure.DriverError as error:
            failed[contestant.label] = str(error)
    figures = {label: measure.combine(own) for label, own in passes.items() if label not in failed}
    return {"workers": options.workers, "figures": figures, "missing": missing, "failed": failed}


def _show(workload, result, verbose):
    verdicts = list(judge(workload, result["figures"]))
    for verdict in verdicts:
        print(table.terminal_row(table.cells(verdict)))
    if verbose and result["figures"]:
        print("    " + table.details(result["figures"]))
    for label, lack in result["missing"].items():
        print(f"    {label} is missing: it needs {lack}")
    for label, error in result["failed"].items():
        print(f"    {label} FAILED: {error}")
    sys.stdout.flush()
    return verdicts


def _summarise(verdicts):
    judged = [verdict for verdict in verdicts if verdict.met is not None]
    missed = table.worst_first(verdict for verdict in judged if not verdict.met)
    if missed and len(verdicts) > 20:
        print("\nMissed, worst first:")
        for verdict in missed:
            print(table.terminal_row(table.cells(verdict)))
    if judged:
        print(f"\n{len(judged) - len(missed)} of {len(judged)} goals met")


def _bench(chosen, options, overrides, saved):
    """Prints the table, and adds each full run to `saved`. True if no driver failed."""
    print(table.terminal_row(table.HEADINGS), flush=True)
    verdicts, sound = [], True
    for workload in chosen:
        result = saved.get(workload.name) if options.saved else _run(workload, options, overrides)
        if result is None:
            continue
        if not (options.saved or options.only or overrides):
            saved[workload.name] = result
            RESULTS.write_text(json.dumps(saved, indent=1))
        verdicts += _show(workload, result, options.verbose)
        sound = sound and not result["failed"]
    _summarise(verdicts)
    return sound


def main():
    parser = _parser()
    options = parser.parse_intermixed_args()
    for name in ("workers", "passes"):
        if getattr(options, name) < 1:
            parser.error(f"--{name} must be at least 1, not {getattr(options, name)}")
    if not all("=" in pair for pair in options.set):
        parser.error("--set takes KEY=VALUE")
    overrides = dict(pair.split("=", 1) for pair in options.set)
    headlines, others = headline.workloads(options.workers), survey.workloads()
    names = options.names or (["all"] if options.list else [])
    chosen = _select(parser, names, headlines, others)

    if options.list:
        for workload in chosen:
            print(f"{workload.group:12} {workload.name:28} {workload.about}")
        return 0
    if options.command:
        for workload in chosen:
            settings = measure.settings_for(workload, workload.weft, options.workers, overrides)
            print(shlex.join(measure.command(workload, workload.weft, settings)))
        return 0

    build.OUT.mkdir(exist_ok=True)
    if not options.saved:
        try:
            build.build({c.driver for w in chosen for c in _entrants(w, options.only)[0]})
        except build.BuildError as error:
            print(f"bench: the build failed: {error}", file=sys.stderr)
            return 1
    if options.build:
        return 0
    saved = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    sound = _bench(chosen, options, overrides, saved)
    if options.write:
        document.write(headlines + others, saved)
    return 0 if sound else 1
