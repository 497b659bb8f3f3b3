"""Records a node that plain kubeadm made as one of ours, and holds its Kubernetes packages."""

from __future__ import annotations

from ..host import holds
from ..model.change import ADOPTION
from ..model.observed import Record
from ..system.changes import Changes
from ..system.state import ENROLMENT, exclusive


def converge(record: Record, changes: Changes) -> None:
    changes.resource = ADOPTION
    with exclusive(changes.check_mode) as state:
        if not state.get(ENROLMENT):
            holds.converge(changes)
            changes.do(f"adopt {record['name']}", lambda: state.set(ENROLMENT, record))
