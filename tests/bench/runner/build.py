"""Finds out which drivers this machine can build, and builds them."""
import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

BENCH = Path(__file__).resolve().parents[1]
ROOT = BENCH.parents[1]
OUT = ROOT / "build-bench"
LIBRARY = OUT / "library"
CONDA = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "weft-bench" / "conda"
CARGO_REGISTRY = Path("/usr/share/cargo/registry")
CONDA_PACKAGES = ("openjdk=25", "libdispatch", "tbb-devel", "taskflow")

# A young generation that holds a whole round's garbage, so that no collection is timed.
JVM_FLAGS = ("-Xms3g", "-Xmx3g", "-Xmn2g", "-XX:+UseParallelGC", "-XX:+UseTransparentHugePages")


class BuildError(Exception):
    pass


def _run(*command):
    """Says nothing unless it fails."""
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode != 0:
        raise BuildError(f"{' '.join(map(str, command))}\n{done.stdout}")


@functools.cache
def _conda_is_ready():
    if not (CONDA / "conda-meta").is_dir() and shutil.which("micromamba"):
        print(f"installing {', '.join(CONDA_PACKAGES)} in {CONDA}", file=sys.stderr)
        try:
            _run("micromamba", "create", "-q", "-y", "-p", CONDA, "--override-channels",
                 "-c", "conda-forge", *CONDA_PACKAGES)
        except BuildError as error:
            print(error, file=sys.stderr)
            shutil.rmtree(CONDA, ignore_errors=True)
    return (CONDA / "conda-meta").is_dir()


def _has_module(name):
    return subprocess.run(["pkg-config", "--exists", name]).returncode == 0


@functools.cache
def lacks(driver):
    """What must be installed before `driver` can be built, or ''."""
    modules = {"glib": "glib-2.0", "libuv": "libuv", "libevent": "libevent_pthreads", "tbb": "tbb"}
    if driver in modules and not _has_module(modules[driver]):
        return modules[driver]
    if driver in ("jdk25", "dispatch", "tbb-conda", "taskflow") and not _conda_is_ready():
        return "conda-forge, through micromamba"
    if driver in ("tbb", "tbb-conda", "taskflow") and not shutil.which("g++"):
        return "g++"
    if driver == "jdk" and not shutil.which("javac"):
        return "a JDK"
    if driver == "rayon" and not (
        shutil.which("cargo") and any(CARGO_REGISTRY.glob("rayon-[0-9]*"))
    ):
        return "cargo and librust-rayon-dev"
    return ""


def program(driver):
    """The start of the driver's command line."""
    if driver.startswith("jdk"):
        java = CONDA / "bin" / "java" if driver == "jdk25" else "java"
        return [str(java), *JVM_FLAGS, "-cp", str(OUT / "jdk"), "Bench"]
    return [str(OUT / driver)]


def build(drivers):
    """Brings the drivers up to date, and Weft in its default configuration if any is Weft's."""
    if any(driver.startswith("weft-") for driver in drivers):
        if not (LIBRARY / "build.ninja").exists():
            _run("meson", "setup", LIBRARY, ROOT, "-Ddefault_library=shared", "-Ddebug=true",
                 "-Dtests=false", "-Dexamples=false")
        _run("ninja", "-C", LIBRARY)
    targets = {OUT / ("jdk/Bench.class" if d.startswith("jdk") else d) for d in drivers}
    javac = CONDA / "bin" / "javac" if "jdk25" in drivers else "javac"
    if targets:
        _run("make", "-s", f"-j{os.cpu_count()}", "-C", BENCH, f"OUT={OUT}", f"CONDA={CONDA}",
             f"JAVAC={javac}", *sorted(targets))
