"""Who takes part. The Makefile says how each driver is built."""
from .model import WEFT, Contestant

EXECUTOR = Contestant(WEFT, "weft-executor")
SCHEDULED = Contestant(WEFT, "weft-scheduled")
EVENT = Contestant(WEFT, "weft-event")
FORKJOIN = Contestant(WEFT, "weft-forkjoin")

SERIAL = Contestant("serial", "serial")
QSORT = SERIAL.varied("qsort")
GLIB = Contestant("GLib", "glib")
DISPATCH = Contestant("libdispatch", "dispatch")
TASKFLOW = Contestant("Taskflow", "taskflow")
LIBEVENT = Contestant("libevent", "libevent")
LIBUV = Contestant("libuv", "libuv")
OPENMP = Contestant("OpenMP", "openmp")
RAYON = Contestant("rayon", "rayon")
RAYON_UNSTABLE = RAYON.varied("rayon unstable", unstable=1)

_NEW_TBB = Contestant("oneTBB", "tbb-conda")
TBB = (_NEW_TBB, Contestant("oneTBB (system)", "tbb", newer=_NEW_TBB))

_JDK_25 = Contestant("JDK 25", "jdk25")
JDK = (_JDK_25, Contestant("JDK (system)", "jdk", newer=_JDK_25))

JDK_25_FORKJOIN = _JDK_25.varied("JDK 25 ForkJoinPool", pool="forkjoin")
# Both always run, because JDK 17's is often the faster.
JDK_FORKJOIN = (
    JDK_25_FORKJOIN,
    Contestant("JDK (system) ForkJoinPool", "jdk", {"pool": "forkjoin"}),
)
