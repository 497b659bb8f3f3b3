"""What the controller needs to know of a host to plan its control plane."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


def gather(asked: Mapping[str, Any]) -> dict[str, Any]:
    return {}
