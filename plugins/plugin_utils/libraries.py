"""Imports the controller's libraries when they are first needed, so that a missing one is named."""

from __future__ import annotations

import contextlib
import importlib
import sys
from typing import Any

from ..module_utils.errors import KubeError


def library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise KubeError(
            f"The Python library {name} is missing on the controller. "
            f"Install it with `{sys.executable} -m pip install {name}`, or the collection's requirements.txt."
        ) from None


def preload(*names: str) -> None:
    """Ansible forks for each task and host. What its main process has imported, no fork imports again."""
    for name in names:
        with contextlib.suppress(KubeError):
            library(name)
