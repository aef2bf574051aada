"""Fills in the marked sections of docs/performance.md, and draws the chart."""
import os
import platform
import re
import subprocess
from pathlib import Path

from . import build, chart, table
from .model import judge

PAGE = build.ROOT / "docs" / "performance.md"
CHART = build.ROOT / "docs" / "headline.svg"


def _version(*command):
    try:
        done = subprocess.run(command, capture_output=True, text=True)
    except FileNotFoundError:
        return None
    found = re.search(r"\d+(\.\d+)+", done.stdout)
    return found and found[0]


def _installed(folder, package):
    """The version in the name of a package's file or folder."""
    found = sorted(Path(folder).glob(f"{package}-[0-9]*"))
    return found and re.search(r"-(\d[\d.]*)", found[-1].name)[1]


def _machine():
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"{len(os.sched_getaffinity(0))} CPUs of {model[1] if model else platform.machine()}"


def _setting(results):
    conda = build.CONDA / "conda-meta"
    versions = {
        "Linux": _version("uname", "-r"),
        "cc": _version("cc", "-dumpfullversion"),
        "JDK": _installed(conda, "openjdk"),
        "JDK (system)": _version("java", "--version"),
        "oneTBB": _installed(conda, "tbb"),
        "oneTBB (system)": _version("pkg-config", "--modversion", "tbb"),
        "Taskflow": _installed(conda, "taskflow"),
        "libdispatch": _installed(conda, "libdispatch"),
        "rayon": _installed(build.CARGO_REGISTRY, "rayon"),
        "rustc": _version("rustc", "--version"),
        "GLib": _version("pkg-config", "--modversion", "glib-2.0"),
        "libevent": _version("pkg-config", "--modversion", "libevent"),
        "libuv": _version("pkg-config", "--modversion", "libuv"),
    }
    workers = " and ".join(map(str, sorted({result["workers"] for result in results})))
    lines = [
        f"Measured on {_machine()}, with {workers} workers unless noted.",
        ", ".join(f"{name} {version}" for name, version in versions.items() if version) + ".",
    ]
    for trouble in ("missing", "failed"):
        labels = sorted({label for result in results for label in result[trouble]})
        if labels:
            lines.append(f"{trouble.capitalize()} in some workloads: {', '.join(labels)}.")
    return "\n".join(lines)


def _table(verdicts):
    rows = []
    for verdict in verdicts:
        name, *figures = table.cells(verdict)
        is_first = verdict.goal == verdict.workload.goals[0]
        rows.append((name, verdict.workload.about if is_first else "", *figures))
    name, *figures = table.HEADINGS
    return table.markdown((name, "what it does", *figures), rows)


def _fill(section, text):
    """Replaces what stands between <!-- SECTION --> and <!-- end -->."""
    before, marker, rest = PAGE.read_text().partition(f"<!-- {section} -->\n")
    PAGE.write_text(f"{before}{marker}\n{text}\n\n{rest[rest.index('<!-- end -->'):]}")


def write(workloads, saved):
    """Rewrites the table of each group whose workloads have all been run, and names the others."""
    unrun = {workload.group for workload in workloads if workload.name not in saved}
    complete = [workload for workload in workloads if workload.group not in unrun]
    verdicts = [v for w in complete for v in judge(w, saved[w.name]["figures"])]
    if complete:
        _fill("setting", _setting([saved[workload.name] for workload in complete]))
    for group in {workload.group for workload in complete}:
        own = [verdict for verdict in verdicts if verdict.workload.group == group]
        _fill(group, _table(table.worst_first(own) if group == "survey" else own))
    if unrun:
        print(f"Not run in full, so not written: {', '.join(sorted(unrun))}")
    if not any(w.name in chart.CHARTED and w.group in unrun for w in workloads):
        CHART.write_text(chart.draw(verdicts, _machine()))
