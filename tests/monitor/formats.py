"""Reads the reports as other programs do. Arguments: the reporter, then the classes to run."""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
import unicodedata
import unittest
from collections import defaultdict

REPORTER = os.path.abspath(sys.argv[1])
KINDS, RUNS = 8, 50

TEXT = ['say "hi"', "back\\slash\\", "two\nlines", "%s%n%x", '"} 1\nforged{a="', "tab\there",
        "näïve 名前 🧵", "\\u0041\\n", "</script>"]
CONTROLS = ["\x1b[2Jwiped", "cr\r\x7f\x01", "\x85\x9b\u2028"]
NOT_UTF8 = [b"a\xffz", b"a\xfez", b"a\xc3", b"a\xe2\x82z", b"a\xc0\xafz", b"a\xed\xa0\x80z",
            b"a\xf4\x90\x80\x80z", b"a\x80z", b"a\xf0\x9f\xa7"]


def random_names():
    chance = random.Random(1)
    alphabet = [b'"', b"\\", b"\n", b"n", b"u", b"\xc3", b"\xa9", b"\xe2", b"\x80", b"\xf0", b"\x1f"]
    return [b"".join(chance.choices(alphabet, k=chance.randint(1, 12))) for _ in range(40)]


NAMES = [name.encode() for name in TEXT + CONTROLS] + NOT_UTF8 + random_names()


def run(which, names=(), env=None):
    return subprocess.run([REPORTER, which, *names], capture_output=True, check=True, timeout=120,
                          env=env)


def report(which, names=()):
    return run(which, names).stdout.decode()  # which refuses all but valid UTF-8


def valid_part(name):
    """What has to survive of a name, whatever stands in for its stray bytes."""
    return name.decode(errors="ignore") if isinstance(name, bytes) else name.replace("\ufffd", "")


class Trace(unittest.TestCase):
    def processes(self, names=()):
        processes = defaultdict(lambda: defaultdict(list))
        for event in json.loads(report("trace", names))["traceEvents"]:
            processes[event["pid"]][event["name"] if event["ph"] == "M" else "runs"].append(event)
        return list(processes.values())

    def test_every_kind_has_its_runs_on_named_threads(self):
        processes = self.processes()
        self.assertEqual(len(processes), KINDS)
        for process in processes:
            self.assertEqual(len(process["process_name"]), 1)
            self.assertEqual(len(process["runs"]), RUNS)
            self.assertEqual(sum(event["name"] == "step" for event in process["runs"]), RUNS - 1)
            self.assertCountEqual([event["tid"] for event in process["thread_name"]],
                                  {event["tid"] for event in process["runs"]})

    def test_runs_on_one_thread_follow_each_other(self):
        for process in self.processes():
            ends = defaultdict(float)
            for event in process["runs"]:
                self.assertEqual(event["ph"], "X")
                self.assertGreaterEqual(event["dur"], 1)
                self.assertGreaterEqual(event["ts"] + 0.01, ends[event["tid"]])
                ends[event["tid"]] = event["ts"] + event["dur"]

    def test_names_stay_text(self):
        processes = self.processes(NAMES)
        self.assertEqual(len(processes), len(NAMES))
        for name, process in zip(NAMES, processes):
            labels = process["process_name"] + process["thread_name"]
            found = [event["args"]["name"] for event in labels]
            found += [event["name"] for event in process["runs"]]
            self.assertEqual([valid_part(text) for text in found], [valid_part(name)] * 4)

    def test_a_very_long_name_is_kept(self):
        name = "é" * 50_000
        [process] = self.processes([name])
        self.assertEqual([event["name"] for event in process["runs"]], [name] * 2)
        self.assertEqual(process["thread_name"][0]["args"]["name"], name[:512])


class Metrics(unittest.TestCase):
    SERIES = re.compile(r'(\w+)\{executor="((?:[^"\\\n]|\\[n"\\])*)"(,namesake="\d+")?'
                        r'(?:,le="([\d.]+|\+Inf)")?\} (\d+(?:\.\d+)?)')

    def series(self, names=()):
        lines = report("metrics", names).splitlines()
        matches = [self.SERIES.fullmatch(line) for line in lines if not line.startswith("# ")]
        self.assertNotIn(None, matches)
        self.assertEqual(len({match.groups()[:4] for match in matches}), len(matches))
        return [match.groups() for match in matches]

    def test_buckets_rise_to_the_count(self):
        histograms = defaultdict(list)
        for metric, executor, _, bound, value in self.series():
            if bound:
                histograms[metric, executor].append((float(bound), int(value)))
        self.assertEqual(len(histograms), 2 * KINDS)
        for buckets in histograms.values():
            self.assertEqual(buckets, sorted(buckets))
            self.assertEqual(buckets, sorted(buckets, key=lambda bucket: bucket[1]))
            self.assertEqual(buckets[-2:], [(600, RUNS), (float("inf"), RUNS)])

    def test_names_stay_text(self):
        labels = [re.sub(r"\\(.)", lambda match: match[1].replace("n", "\n"), executor)
                  for metric, executor, *_ in self.series(NAMES) if metric == "weft_workers"]
        self.assertEqual(len(labels), len(NAMES))
        self.assertLessEqual(set(TEXT), set(labels))


class Dump(unittest.TestCase):
    def test_names_break_no_line_and_command_no_terminal(self):
        text = report("dump", NAMES)
        self.assertEqual(len(text.splitlines()), len(NAMES) * report("dump", ["a"]).count("\n"))
        self.assertEqual({c for c in text if unicodedata.category(c) == "Cc"}, {"\n"})
        for shown in ('say "hi"', "two\\nlines", "%s%n%x", "名前 🧵", "a\\xffz", "\\x1b[2J"):
            self.assertEqual(text.count(shown), 3, shown)


class Promtool(unittest.TestCase):
    def check(self, metrics):
        verdict = subprocess.run(["promtool", "check", "metrics"], input=metrics,
                                 capture_output=True, timeout=120)
        self.assertEqual((verdict.returncode, verdict.stdout + verdict.stderr), (0, b""))

    def test_every_kind(self):
        self.check(run("metrics").stdout)

    def test_hostile_names(self):
        self.check(run("metrics", NAMES).stdout)

    def test_a_locale_with_a_decimal_comma(self):
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", f"{folder}/comma"],
                           check=True)
            comma = {**os.environ, "LOCPATH": folder, "LC_ALL": "comma"}
            metrics, trace = run("metrics", env=comma), run("trace", env=comma)
        self.assertEqual(metrics.stderr, b"0,5\n")
        self.check(metrics.stdout)
        self.assertGreater(len(json.loads(trace.stdout)["traceEvents"]), KINDS * RUNS)


unittest.main(argv=sys.argv[1:], verbosity=2)
