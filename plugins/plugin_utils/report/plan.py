"""The plan: for each node, the most disruptive thing that the run does to it, and why."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils.kubeadm.enrolment import INIT
from ...module_utils.kubeadm.static_pods import COMPONENTS

HEADER = ("NODE", "CHANGE", "BECAUSE")


def row(node: Mapping[str, Any], drift: Mapping[str, Any], later: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """`drift` is from before the run changed anything; `later` has the results of the steps after the rollout."""
    restarts = [*drift["restarts"], *(name for result in later for name in result.get("restarts", ()))]
    causes = [
        *drift["causes"],
        *(text for result in later for text in result.get("actions") or result.get("paths", ())),
    ]
    if node["reconfigure"]:
        restarts += ["control plane"] * bool({*node["reconfigure"]} & {*COMPONENTS})
        causes += [f"the settings of {part}" for part in node["reconfigure"]]
    causes += ["it is adopted"] * node["is_foreign"]
    if not node["is_member"]:
        change, causes = "initialise" if node["step"] == INIT else "join", ["it is not a node yet"]
    elif node["lost_its_node"]:
        change = "rejoin"
    elif drift["drain"]:
        change, causes = "drain", [drift["drain"], *causes]
    elif restarts:
        change = f"restart {', '.join(dict.fromkeys(restarts))}"
    else:
        change = "files only" if causes else "no change"
    return {
        "name": node["name"],
        "change": change,
        "restarts": sorted(set(restarts)),
        "because": list(dict.fromkeys(causes)),
    }
