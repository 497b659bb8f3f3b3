"""Whether the controller can keep a result.

AWX runs a job in a container, and discards the container's disk and the job's own directory when it ends.
"""

from __future__ import annotations

import os
from pathlib import Path

from ..module_utils.errors import KubeError

# The mount points of those two.
_DISCARDED = (Path("/"), Path("/runner"))


def require_lasting(path: str) -> None:
    """Refuse to write a run's result where AWX would discard it. Outside AWX every path will do."""
    if "AWX_PRIVATE_DATA_DIR" not in os.environ:
        return
    real = Path(os.path.realpath(path))
    if next(filter(os.path.ismount, (real, *real.parents))) in _DISCARDED:
        raise KubeError(
            f"{path} would be lost when this AWX job ends. Give a path on a volume that is mounted into jobs."
        )


def require_writable(directory: str) -> None:
    """It may be one that is yet to be made."""
    while not os.path.exists(directory):
        directory = os.path.dirname(directory)
    if not (os.path.isdir(directory) and os.access(directory, os.W_OK | os.X_OK)):
        raise KubeError(f"{directory} is not a directory that this user may write to. Give another path.")
