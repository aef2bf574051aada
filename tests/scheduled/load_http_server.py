"""Loads examples/http_server with wrk, far past its capacity, over loopback.

usage: load_http_server.py HTTP_SERVER
"""
import re
import subprocess
import sys
from pathlib import Path

ROUNDS = 3
ALLOWED_GROWTH_KB = 2048


def resident_kb(process):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])


def load(url):
    """Returns how many requests were answered, and how many of those were turned away."""
    command = ["wrk", "-t1", "-c200", "-d1s", "--timeout", "30s", url + "/work?ms=5"]
    report = subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout
    assert "Socket errors" not in report, report
    return [int(re.search(words, report)[1]) for words in (r"(\d+) requests in", r"responses: (\d+)")]


def main(program):
    with subprocess.Popen([program, "--port", "0"], text=True, stdout=subprocess.PIPE) as server:
        try:
            url = server.stdout.readline().split()[-1]
            sizes = []
            for _ in range(ROUNDS):
                answered, shed = load(url)
                sizes.append(resident_kb(server))
                print(f"{answered} answered, {shed} of them shed, {sizes[-1]} kB resident")
                assert 0 < shed < answered
            assert sizes[-1] - sizes[0] < ALLOWED_GROWTH_KB
            server.terminate()
            assert server.wait(30) == 0
        finally:
            server.kill()


if __name__ == "__main__":
    main(sys.argv[1])
