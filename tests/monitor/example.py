"""Checks that examples/monitor, which is the argument, shows what it says it does."""

import json
import os
import subprocess
import sys
import tempfile
import unittest

MONITOR = os.path.abspath(sys.argv[1])


def monitor(*arguments):
    return subprocess.run([MONITOR, *arguments], capture_output=True, text=True, timeout=120)


class Monitor(unittest.TestCase):
    def test_it_resizes_names_the_stall_and_writes_a_trace(self):
        with tempfile.NamedTemporaryFile() as trace:
            result = monitor(trace.name)
            self.assertEqual((result.returncode, result.stderr), (0, ""))
            events = json.load(trace)["traceEvents"]
        self.assertIn("overloaded: resizing to 4 workers", result.stdout)
        self.assertIn("stalled: rebuild-index has run for", result.stdout)
        self.assertRegex(result.stdout, r"\n  worker-1 .* rebuild-index\n")
        self.assertEqual({event["name"] for event in events if event["ph"] == "X"},
                         {"request", "rebuild-index"})

    def test_a_full_disk_is_reported(self):
        result = monitor("/dev/full")
        self.assertEqual(result.returncode, 1)
        self.assertIn("No space left", result.stderr)


unittest.main(argv=sys.argv[:1], verbosity=2)
