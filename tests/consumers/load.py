"""Loads Weft with dlopen, and runs a Python function on one of its workers."""

import ctypes

weft = ctypes.CDLL("libweft.so.0")
task_type = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)
weft.weft_executors_from_spec.restype = ctypes.c_void_p
weft.weft_thread_name.restype = ctypes.c_char_p
names = []


@task_type
def task(_):
    names.append(weft.weft_thread_name())
    return 7


pool = ctypes.c_void_p(weft.weft_executors_from_spec(b"single thread-name=python-%d", None, None))
outcome = weft.weft_invoke(pool, task, None)
weft.weft_close(pool)
assert (outcome, names) == (7, [b"python-1"]), (outcome, names)
