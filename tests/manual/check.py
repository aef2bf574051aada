"""Checks README.md and docs/. The arguments are a compiler command that can find Weft.

Every ```c block has to compile alone, and to link if it has a main. If the next block is marked
```output, the program is run and has to print exactly that. Every relative link has to resolve.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WARNINGS = ["-std=gnu23", "-Wall", "-Wextra", "-Wno-unused-function", "-Werror"]
LIBRARIES = ["-lweft-event", "-lweft", "-levent_core", "-pthread", "-lm"]
BLOCK = re.compile(r"^```(\S*)\n(.*?)^```$", re.M | re.S)


def run(command, text=""):
    result = subprocess.run(command, input=text, capture_output=True, text=True, timeout=120)
    if result.returncode != 0:
        raise ValueError(f"exit status {result.returncode}\n{result.stderr}")
    return result.stdout


def check_snippet(source, expected):
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/snippet"
        ending = LIBRARIES if re.search(r"\bmain\(", source) else ["-c"]
        run([*sys.argv[1:], *WARNINGS, "-o", program, "-xc", "-", *ending], source)
        if expected is not None and (printed := run([program])) != expected:
            raise ValueError(f"it printed\n{printed}")


def check_links(page, text):
    for target, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", text)):
        linked = page.parent / target if target else page
        if not linked.exists():
            raise ValueError(f"there is no {target}")
        headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M) if anchor else []
        anchors = [re.sub(r"[^\w -]", "", line).lower().replace(" ", "-") for line in headings]
        if anchor and anchor not in anchors:
            raise ValueError(f"there is no heading for {target}#{anchor}")


def checks(page):
    text = page.read_text()
    name = page.relative_to(ROOT)
    yield f"{name} links", check_links, (page, text)
    blocks = list(BLOCK.finditer(text))
    for block, after in zip(blocks, [*blocks[1:], None]):
        if block[1] == "c":
            line = text.count("\n", 0, block.start()) + 2
            expected = after[2] if after and after[1] == "output" else None
            yield f"{name}:{line}", check_snippet, (f'#line {line} "{name}"\n{block[2]}', expected)


def main():
    failed = False
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        for name, check, arguments in checks(page):
            try:
                check(*arguments)
                print(f"[       OK ] {name}")
            except ValueError as error:
                print(f"[  FAILED  ] {name}: {error}")
                failed = True
    return failed


if __name__ == "__main__":
    sys.exit(main())
