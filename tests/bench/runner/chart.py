"""Draws the headline ratios as an SVG bar chart, on a logarithmic scale."""
import math
from xml.sax.saxutils import escape

from .table import number

# Those whose first goal is a lead over a peer.
CHARTED = """
    burst1 burst4 single bounded futures roundtrip arm_cancel reset tick storm fib queens
    small_loop sort stage_inline stage_pool serial1 serial1000 offload1 offload1000
""".split()

WIDTH, LEFT, RIGHT, TOP, ROW = 760, 130, 250, 78, 22
INK, FAINT, GRID, MET, MISSED = "#1f2328", "#59636e", "#d8dee4", "#1f6feb", "#d9822b"


def _text(x, y, words, anchor="start", colour=INK, size=13):
    return (f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" fill="{colour}" '
            f'font-size="{size}">{escape(words)}</text>')


def _box(x, y, width, height, colour):
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def draw(verdicts, machine):
    """The SVG text. A workload that has no ratio, for want of a peer, is left out."""
    rows = [v for v in verdicts
            if v.workload.name in CHARTED and v.goal == v.workload.goals[0] and v.ratio]
    powers = [0, 1, *(math.log2(value) for v in rows for value in (v.ratio, v.goal.ratio))]
    low, high = math.floor(min(powers)), math.ceil(max(powers))
    bottom = TOP + ROW * len(rows)

    def x_of(ratio):
        return LEFT + (math.log2(ratio) - low) / (high - low) * (WIDTH - LEFT - RIGHT)

    parts = [
        _box(0, 0, WIDTH, bottom + 34, "#ffffff"),
        _text(16, 28, "How many times faster Weft is than its peer", size=17),
        _text(16, 48, machine, colour=FAINT, size=12),
    ]
    for x, width, colour, words in ((16, 12, MET, "goal met"), (106, 12, MISSED, "goal missed"),
                                    (216, 2, INK, "goal")):
        parts += [_box(x, 57, width, 12, colour), _text(x + width + 6, 67, words, size=12)]
    for power in range(low, high + 1):
        x = x_of(2**power)
        parts += [_box(x - 0.5, TOP, 1, bottom - TOP + 4, GRID if power else FAINT),
                  _text(x, bottom + 20, f"{number(2**power)}×", "middle", FAINT, 12)]
    for index, verdict in enumerate(rows):
        y = TOP + ROW * index
        start, end = sorted((x_of(1), x_of(verdict.ratio)))
        parts += [
            _text(LEFT - 10, y + 15, verdict.workload.name, "end"),
            _box(start, y + 4, end - start, ROW - 8, MET if verdict.met else MISSED),
            _box(x_of(verdict.goal.ratio) - 1, y + 2, 2, ROW - 4, INK),
            _text(WIDTH - RIGHT + 54, y + 15, f"{number(verdict.ratio)}×", "end"),
            _text(WIDTH - RIGHT + 62, y + 15, verdict.rival, colour=FAINT, size=12),
        ]
    opening = (f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 34}" '
               f'width="{WIDTH}" font-family="Helvetica, Arial, sans-serif">')
    return "\n".join([opening, *parts, "</svg>\n"])
