"""Settings for a whole process. Only a process of our own takes them, never a program that imports vadbench."""

import ctypes
import logging
import os
import platform

from vadbench.progress import log, stderr

# glibc's mallopt parameters.
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        stderr.print(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def set_up_process() -> None:
    log.handlers = [_StderrHandler()]
    log.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)  # Rank 0 speaks for all.
    log.propagate = False
    keep_freed_memory()
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")  # We name a damaged image ourselves; its decoder does not.


def keep_freed_memory() -> None:
    """glibc hands large blocks back to the kernel when they are freed, so every step would fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_MMAP_THRESHOLD, 2**27)
        libc.mallopt(_TRIM_THRESHOLD, 2**29)
