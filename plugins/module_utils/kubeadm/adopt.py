"""Records a node that plain kubeadm made as one of ours, and holds its Kubernetes packages."""

from __future__ import annotations

from typing import Any

from ..host import holds
from ..system.changes import Changes
from ..system.state import ENROLMENT, exclusive


def converge(params: dict[str, Any], changes: Changes) -> None:
    with exclusive(changes.check_mode) as state:
        if not state.get(ENROLMENT):
            holds.converge(changes)
            changes.do(f"adopt {params['record']['name']}", lambda: state.set(ENROLMENT, params["record"]))
