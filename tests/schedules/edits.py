"""What is changed in the copy of the library that the explorer runs."""
from collections import namedtuple

# Constants are made tiny, so that a few tasks cross every boundary and a spin ends in a few steps.
SHRINKINGS = [
    ("executor/future/future.c", "DEEPEST_NESTING", 2),
    ("executor/future/wait.c", "NEARBY_STEPS", 2),
    ("executor/queue/fifo.c", "FIRST_SLOTS", 1),
    ("executor/queue/fifo.c", "FULL_SLOTS", 2),
    ("executor/queue/fifo.c", "USUAL_SPARES", 1),
    ("executor/queue/fifo.c", "PATIENCE", 1),
    ("executor/queue/priority.c", "LEAST_ROOM", 2),
    ("executor/serial.c", "TURN_TASKS", 2),
    ("executor/sync/lock.c", "LAST_BACKOFF", "FIRST_BACKOFF"),
    ("executor/sync/spin.c", "BRIEF_POLLS", 1),
    ("executor/sync/spin.c", "PAUSES", 1),
    ("executor/sync/spin.c", "YIELDS", 1),
    ("executor/sync/watch.c", "MOST_DEFERRED", 1),
]

Weakening = namedtuple("Weakening", "name scenario path code weaker")
WEAKENINGS = [
]
