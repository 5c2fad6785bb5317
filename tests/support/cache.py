"""Inputs and expected outputs that are made once, for all tests, pytest workers and builds."""
import fcntl
import hashlib
import shutil
from pathlib import Path

from .paths import CACHE


def digest(*parts):
    """A short hash of the parts. A Path that names a file counts with its name and content."""
    state = hashlib.sha1()
    for part in parts:
        state.update(repr(part).encode())
        if isinstance(part, Path) and part.is_file():
            state.update(part.read_bytes())
    return state.hexdigest()[:16]


def cached(name, key, make):
    """The folder that `make(folder)` filled, the first time that `key` (a list) was asked for.

    The key must hold all that the result depends on, and profmill must have no part in it.
    """
    folder = CACHE / f"{name}-{digest(*key)}"
    CACHE.mkdir(parents=True, exist_ok=True)
    # Binaries and traces embed their paths, so a folder is filled in place and then marked whole.
    with open(f"{folder}.lock", "a") as marker:
        fcntl.flock(marker, fcntl.LOCK_EX)
        if not (folder.is_dir() and Path(marker.name).read_text()):
            marker.truncate(0)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            marker.write("whole\n")
    return folder
