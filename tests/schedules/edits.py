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
    ("forkjoin/deque.c", "FIRST_CAPACITY", 1),
    ("forkjoin/deque.c", "KEPT_CAPACITY", 1),
    ("forkjoin/join.c", "WINDOW", 2),
    ("forkjoin/join.c", "TINY_LEAF_NS", 20000),
    ("forkjoin/pool.c", "TURNS_IN_ROUND", 3),
    ("forkjoin/scope.c", "SMALLEST_BUNDLE", 1),
    ("forkjoin/scope.c", "LARGEST_BUNDLE", 2),
    ("forkjoin/seat.c", "PATIENCE", 2),
    ("forkjoin/team.c", "ENOUGH_FOR_ONE", 1),
    ("forkjoin/team.h", "WEFT__MOST_FLEETING", 1),
    ("scheduled/delay_queue.h", "WEFT__WHEEL_BATCH", 1),
    ("scheduled/scheduler.h", "WEFT__LITTER_SIZE", 1),
]

Weakening = namedtuple("Weakening", "name scenario path code weaker")
WEAKENINGS = [
]
