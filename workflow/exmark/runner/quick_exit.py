"""Two waits that a short run can do without."""

import atexit
import gc
import threading


def skip_waits_at_exit() -> None:
    # Python's last garbage collection frees nothing that the exit would not, and takes a fifth of a short job.
    atexit.register(gc.freeze)
    # Snakemake's scheduler leaves timers behind, and Python would wait up to a second for them.
    for thread in threading.enumerate():
        if isinstance(thread, threading.Timer) and thread.function.__module__.startswith("snakemake."):
            thread.cancel()
