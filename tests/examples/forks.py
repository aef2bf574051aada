"""Runs the fork-join examples: forks.py QUEENS MANDELBROT."""

import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

QUEENS, MANDELBROT = sys.argv[1:3]


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


class Queens(unittest.TestCase):
    def test_counts_the_known_solutions(self):
        for size, solutions in {1: 1, 3: 0, 8: 92, 10: 724}.items():
            self.assertIn(f" {solutions} solutions", run(QUEENS, str(size)).stdout)

    def test_refuses_a_bad_size(self):
        for size in ("0", "21", "eight", "8x", ""):
            result = run(QUEENS, size)
            self.assertEqual(result.returncode, 2)
            self.assertIn("usage", result.stderr)


class Mandelbrot(unittest.TestCase):
    def test_draws_every_row_and_prints_a_speed_up(self):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "set.ppm")
            result = run(MANDELBROT, path, "160")
            self.assertRegex(result.stdout, r"speed-up \d")
            pixels = re.fullmatch(rb"P6\n160 120\n255\n(.*)", path.read_bytes(), re.S)[1]
        rows = [pixels[start : start + 480] for start in range(0, len(pixels), 480)]
        self.assertEqual(len(rows), 120)
        self.assertTrue(all(any(row[:3]) for row in rows), "the left edge is outside the set")
        self.assertEqual(rows[60][3 * 110 : 3 * 111], bytes(3), "the origin is inside it")

    def test_names_a_file_that_it_cannot_write(self):
        result = run(MANDELBROT, "/dev/full", "16")
        self.assertEqual(result.returncode, 1)
        self.assertIn("/dev/full", result.stderr)


unittest.main(argv=sys.argv[:1])
