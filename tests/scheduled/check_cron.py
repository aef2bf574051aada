#!/usr/bin/python3
"""Checks weft_cron_next() against croniter on seeded random lines.

usage: check_cron.py CRON_NEXT [SEED]

croniter says which local clock readings match, and zoneinfo which instants show them. The rule
for daylight saving is applied here, since croniter has a different one.
"""
import random
import subprocess
import sys
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from croniter import CroniterBadDateError, croniter

ZONES = ["UTC", "America/New_York", "Europe/London", "Australia/Lord_Howe", "America/Santiago"]
LINES_PER_ZONE = 500
MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
WEEKDAYS = "sun mon tue wed thu fri sat".split()


def field(rng, low, high, names=(), stepped_star=True):
    def spell(value):
        if names and rng.random() < 0.4:
            return rng.choice([str.lower, str.upper, str.title])(names[value - low])
        return str(value)

    def item():
        first, last = sorted(rng.sample(range(low, high + 1), 2))
        span = f"{spell(first)}-{spell(last)}"
        return rng.choice([spell(first), spell(last), span, f"{span}/{rng.randint(1, 5)}"])

    choice = rng.random()
    if choice < 0.35:
        return "*"
    if choice < 0.5 and stepped_star:
        return f"*/{rng.randint(2, high)}"
    return ",".join(item() for _ in range(rng.randint(1, 3)))


def random_fields(rng, near_change):
    """Seconds first. Avoids where croniter departs from crontab(5): beside a restricted day field
    it takes "*/2" as restricted, and a list of every value as not."""
    day, month, weekday = "*", "*", "*"
    if not near_change:
        month = field(rng, 1, 12, MONTHS)
        day, weekday = rng.choice([
            (field(rng, 1, 31), "*"),
            ("*", field(rng, 0, 6, WEEKDAYS)),
            (field(rng, 2, 28, stepped_star=False), field(rng, 0, 5, WEEKDAYS, False)),
        ])
    second = field(rng, 0, 59) if not near_change and rng.random() < 0.3 else "0"
    return [second, field(rng, 0, 59), field(rng, 0, 4 if near_change else 23), day, month, weekday]


def instants_showing(reading, zone):
    folds = {int(reading.replace(tzinfo=zone, fold=fold).timestamp()) for fold in (0, 1)}
    return sorted(t for t in folds if datetime.fromtimestamp(t, zone).replace(tzinfo=None) == reading)


def expected(fields, after, zone, near_change):
    line = " ".join(fields[1:] + fields[:1])  # croniter has its seconds last
    wildcard = fields[2].startswith("*") or croniter.expand(line)[0][1] == ["*"]
    margin = timedelta(hours=1 if near_change else 0)
    start = datetime.fromtimestamp(after, zone).replace(tzinfo=None)
    readings = croniter(line, start - margin)
    found = []
    while True:
        reading = readings.get_next(datetime)
        if found and reading > start + margin:
            return min(found + [t for t in instants_showing(reading, zone) if t > after])
        while not wildcard and not instants_showing(reading, zone):
            reading = reading.replace(second=0) + timedelta(minutes=1)
        found += [t for t in instants_showing(reading, zone)[: 2 if wildcard else 1] if t > after]


def changes_of(zone):
    hours = range(1767225600, 1830297600, 3600)  # 2026 and 2027
    offset = lambda t: datetime.fromtimestamp(t, zone).utcoffset()
    return [t for t in hours if offset(t) != offset(t - 3600)]


def check_zone(program, rng, name):
    zone = ZoneInfo(name)
    changes = changes_of(zone)
    cases = []
    while len(cases) < LINES_PER_ZONE:
        near_change = bool(changes) and rng.random() < 0.4
        if near_change:
            after = rng.choice(changes) + rng.randint(-40, 20) * 300 - rng.randint(0, 1)
        else:
            after = rng.randint(1767225600, 1830297600)
            if any(abs(after - change) < 7200 for change in changes):
                continue
        cases.append((random_fields(rng, near_change), after, near_change))

    text = "".join(f"{after} {' '.join(f[f[0] == '0':])}\n" for f, after, _ in cases)
    answers = subprocess.run([program], input=text, env={"TZ": name}, text=True, check=True,
                             stdout=subprocess.PIPE).stdout.splitlines()
    wrong = 0
    for (fields, after, near_change), answer in zip(cases, answers, strict=True):
        try:
            want = str(expected(fields, after, zone, near_change))
        except CroniterBadDateError:
            want = "refused"
        if answer.split(":")[0] != want:
            print(f"{name}: '{' '.join(fields)}' after {after}: got {answer}, croniter says {want}")
            wrong += 1
    return wrong


if __name__ == "__main__":
    generator = random.Random(int(sys.argv[2]) if len(sys.argv) > 2 else 1)
    failures = sum(check_zone(sys.argv[1], generator, name) for name in ZONES)
    print(f"{failures} of {len(ZONES) * LINES_PER_ZONE} lines differ")
    sys.exit(failures > 0)
