"""What the operator has put around a node's turn: tasks, gates and a failure domain."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .resolve import Resolved


@dataclass(frozen=True)
class Surroundings:
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    gates: list[dict[str, Any]] = field(default_factory=list)
    # The label of kube_rollout_domain, and the node's value for it.
    domain_label: str | None = None
    domain: str | None = None


def of(node: Resolved, wanted_labels: dict[str, str]) -> Surroundings:
    settings, live = node.spec.settings, node.enrolment.get("node_metadata")
    labels = {**wanted_labels, **(live["metadata"]["labels"] if live else {})}
    label = settings.rollout_domain
    return Surroundings(
        settings.before_node_tasks, settings.after_node_tasks, settings.cluster_gates, label, labels.get(label or "")
    )
