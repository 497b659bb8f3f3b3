"""Directories that are built once per machine and shared by every lab and test run."""

import fcntl
import os
import shutil
import sys
from pathlib import Path


def root():
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "baremetal-kube"


def directory(name, build):
    """Return the cache entry `name`, first calling `build(empty_directory)` if it is missing.

    An entry appears whole or not at all, and concurrent callers build it once. To change what an
    entry holds, change its name.
    """
    entry = root() / name
    if entry.is_dir():
        return entry
    entry.parent.mkdir(parents=True, exist_ok=True)
    with open(root() / f".{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not entry.is_dir():
            print(f"lab: preparing {name}", file=sys.stderr)
            partial = root() / f".{name}.partial"
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            build(partial)
            partial.rename(entry)
    return entry
