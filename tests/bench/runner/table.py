"""Turns verdicts into rows of text, for a terminal or for Markdown."""
import math

HEADINGS = ("workload", "Weft", "compared with", "its figure", "ratio", "goal", "result")
_WIDTHS = (30, 10, 26, 10, 7, 10, 6)
_UNITS = {"bytes": " B", "kept": "%", "wakeups": "", "futex": "", "atomics": ""}


def number(value):
    """Three significant digits, never with an exponent."""
    if value == 0 or not math.isfinite(value):
        return f"{value:.0f}"
    text = f"{value:.{max(0, 2 - math.floor(math.log10(abs(value))))}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def quantity(figure, value):
    if value is None:
        return ""
    if figure in _UNITS:
        return number(value) + _UNITS[figure]
    for unit, size in (("s", 1e9), ("ms", 1e6), ("µs", 1e3)):
        if value >= size:
            return f"{number(value / size)} {unit}"
    return f"{number(value)} ns"


def cells(verdict):
    goal, ratio = verdict.goal, verdict.ratio
    if goal.limit is not None:
        aim = "≤ " + quantity(goal.figure, goal.limit)
    else:
        aim = "" if goal.ratio is None else number(round(goal.ratio, 2)) + "x"
    is_plain = goal.figure in ("time", verdict.workload.counter)
    return (
        verdict.workload.name + ("" if is_plain else f": {goal.figure}"),
        quantity(goal.figure, verdict.weft),
        verdict.rival,
        quantity(goal.figure, verdict.best),
        "" if ratio is None or verdict.workload.counter else f"{number(ratio)}x",
        aim,
        {True: "met", False: "missed", None: ""}[verdict.met],
    )


def terminal_row(row):
    return "  ".join(cell.ljust(width) for cell, width in zip(row, _WIDTHS)).rstrip()


def details(figures):
    """Every contestant's figures, on one line."""
    return "; ".join(
        f"{label} " + ", ".join(
            quantity(figure, value) if len(own) == 1 else f"{figure} {quantity(figure, value)}"
            for figure, value in own.items()
        )
        for label, own in figures.items()
    )


def markdown(headings, rows):
    lines = (headings, ["---"] * len(headings), *rows)
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def worst_first(verdicts):
    """Those behind a rival lead, by how far; those with nothing to compare come last."""

    def margin(verdict):
        if verdict.ratio is None or verdict.goal.ratio is None:
            return 0 if verdict.met is False else math.inf
        return verdict.ratio / verdict.goal.ratio

    return sorted(verdicts, key=margin)
