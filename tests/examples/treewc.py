"""Checks treewc against find and wc. The arguments are the command that runs it."""

import os
import pty
import random
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

TREEWC = [os.path.abspath(word) if os.path.exists(word) else word for word in sys.argv[1:]]
PATIENCE = 60
# Root reads every file until it gives up these two capabilities.
OVERRIDES = "-dac_override,-dac_read_search"
UNPRIVILEGED = ["setpriv", "--bounding-set", OVERRIDES, "--inh-caps", OVERRIDES]


def treewc(*arguments, prefix=(), stdout=subprocess.PIPE):
    return subprocess.run([*prefix, *TREEWC, *arguments], stdout=stdout, stderr=subprocess.PIPE,
                          timeout=PATIENCE)


def find_and_wc(root):
    paths = subprocess.check_output(["find", root, "-type", "f", "-print0"]).split(b"\0")[:-1]
    paths.sort()
    if not paths:
        return b""
    # wc quotes a name that has a newline in it, so each file takes one line.
    rows = subprocess.check_output(["wc", "-lc", "--files0-from=-"], input=b"\0".join(paths))
    return b"".join(b"%s %s %s\n" % (*row.split()[:2], path)
                    for row, path in zip(rows.split(b"\n"), paths))


def write(path, content=b"one\ntwo\n"):
    path = Path(os.fsdecode(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def write_endless_file():
    with open("tree/endless", "wb") as file:
        file.truncate(1 << 40)


class Treewc(unittest.TestCase):
    def setUp(self):
        folder = tempfile.mkdtemp()
        self.addCleanup(subprocess.check_call, ["rm", "-rf", folder], cwd="/")
        os.chdir(folder)
        os.mkdir("tree")

    def assert_matches(self, root, *options):
        result = treewc(*options, root)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(result.stdout, find_and_wc(root))
        return result

    def start(self, **streams):
        process = subprocess.Popen([*TREEWC, "tree"], **streams)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def test_counts_files_of_every_size(self):
        generator = random.Random(1)
        for size in [0, 1, 127, 128, 129, 65535, 65536, 65537, 2 << 20, (5 << 20) + 3]:
            write(f"tree/random/{size}", generator.randbytes(size))
            write(f"tree/newlines/{size}", b"\n" * size)
        self.assert_matches("tree")

    def test_odd_names_are_printed_as_they_are(self):
        for name in [b"a b", b"-n", b"%s%n", b"new\nline", b"\xff\xfe", b"back\\slash", b".hidden",
                     b"..x", b"x" * 255, "é".encode(), b"a/b", b"a.b", b"B"]:
            write(b"tree/" + name)
        self.assert_matches("tree")

    def test_root_is_spelled_as_it_was_given(self):
        write("tree/sub/file")
        os.symlink("tree", "link")
        for root in [".", "./tree", "tree/", "tree//", "tree/sub/..", "tree/sub/file", "link",
                     "link/", os.path.abspath("tree")]:
            with self.subTest(root):
                self.assert_matches(root)

    def test_links_and_fifos_are_passed_over(self):
        write("tree/file")
        write("outside/file")
        for target, link in [("file", "a"), ("../outside", "b"), (".", "c"), ("nowhere", "d")]:
            os.symlink(target, f"tree/{link}")
        os.mkfifo("tree/fifo")
        self.assertEqual(self.assert_matches("tree").stdout, b"2 8 tree/file\n")

    def test_paths_may_be_longer_than_the_kernel_takes(self):
        top = os.getcwd()
        os.chdir("tree")
        for _ in range(1500):
            os.mkdir("deeper")
            os.chdir("deeper")
        write("file")
        os.chdir(top)
        self.assertEqual(treewc("tree").stdout, b"2 8 tree/" + b"deeper/" * 1500 + b"file\n")

    def test_file_that_claims_to_be_empty_is_read(self):
        self.assert_matches("/proc/version")

    def test_every_kind_of_executor_gives_the_same_answer(self):
        for number in range(300):
            write(f"tree/{number % 7}/{number}", b"line\n" * number)
        write("tree/large", b"line\n" * (1 << 20))
        specs = ["single", "cached", "scheduled threads=2", "work-stealing", "fixed stack=16k",
                 "single queue=1 reject=block", "pool core=0 max=4 queue=synchronous"]
        specs += [f"fixed threads=1 queue=1 reject={policy}"
                  for policy in ["abort", "caller-runs", "discard", "discard-oldest"]]
        for spec in specs:
            with self.subTest(spec):
                self.assert_matches("tree", "--executor", spec)

    def test_totals_and_counters_go_to_stderr(self):
        write("tree/a")
        write("tree/b")
        summary = treewc("--executor=single name=counter", "tree").stderr
        self.assertRegex(summary, rb"\A2 files, 4 lines, 16 bytes in [0-9.]+ s\n"
                                  rb"counter: 1 workers at most, 2 tasks, 2 completed, .*\n\Z")

    def test_what_cannot_be_read_is_named_and_passed_over(self):
        write("tree/secret")
        write("tree/visible")
        os.chmod("tree/secret", 0)
        os.mkdir("tree/locked", 0)
        result = treewc("tree", prefix=UNPRIVILEGED if os.geteuid() == 0 else ())
        os.rmdir("tree/locked")
        self.assertEqual((result.returncode, result.stdout), (1, b"2 8 tree/visible\n"))
        self.assertIn(b"tree/secret: Permission denied", result.stderr)
        self.assertIn(b"tree/locked: Permission denied", result.stderr)

    def test_mistakes_are_explained(self):
        for arguments, status, message in [(["absent"], 1, b"absent: No such file"),
                                           (["--executor", "fixed threads=x"], 2, b"threads=x"),
                                           (["tree", "tree"], 2, b"usage")]:
            result = treewc(*arguments)
            self.assertEqual((result.returncode, result.stdout), (status, b""))
            self.assertIn(message, result.stderr)

    def test_failed_write_is_reported(self):
        write("tree/file")
        with open("/dev/full", "wb") as full:
            result = treewc("tree", stdout=full)
        self.assertEqual(result.returncode, 1)
        self.assertIn(b"standard output", result.stderr)

    def test_ctrl_c_stops_it_in_the_middle_of_a_file(self):
        write_endless_file()
        process = self.start(stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        listing = ["ls", "-l", f"/proc/{process.pid}/fd"]
        deadline = time.monotonic() + PATIENCE
        while b"endless" not in subprocess.run(listing, capture_output=True).stdout:
            self.assertLess(time.monotonic(), deadline)
        process.send_signal(signal.SIGINT)
        output, errors = process.communicate(timeout=PATIENCE)
        self.assertEqual((process.returncode, output), (130, b""))
        self.assertIn(b"interrupted\n0 files", errors)

    def test_progress_is_redrawn_on_a_terminal(self):
        write_endless_file()
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.start(stderr=terminal)
        os.close(terminal)
        shown = b""
        while shown.count(b"\r0 of 1 files counted") < 2:
            shown += os.read(screen, 4096)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1], verbosity=2)
