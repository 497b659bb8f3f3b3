"""Reads kube_approved_plan."""

from __future__ import annotations

from typing import Any


def parse(value: Any) -> Any:
    return value
