"""The plan: for each node, the most disruptive thing that the run does to it, and why."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils.kubeadm.enrolment import INIT
from ...module_utils.kubeadm.static_pods import COMPONENTS
from ..journal import Entry

HEADER = ("NODE", "CHANGE", "BECAUSE")
FAILED, REFUSED, STOPPED, NOT_REACHED = UNFINISHED = ("failed", "refused", "stopped", "not reached")
_GUARD, _SETTINGS, _ADOPTION = "node_guard", "control_plane_settings", "node_adopt"

Summary = Mapping[str, Any]
Drift = Mapping[str, Any]


def _row(node: Summary | None, change: str, because: Sequence[str], done: Sequence[Entry] = ()) -> dict[str, Any]:
    return {
        "name": node["name"] if node else None,
        "change": change,
        "restarts": sorted(_restarts(done)),
        "because": list(dict.fromkeys(because)),
    }


def _restarts(done: Sequence[Entry]) -> list[str]:
    names = [name for entry in done for name in entry.restarts]
    return list(dict.fromkeys("control plane" if name in COMPONENTS else name for name in names))


def had_turn(done: Sequence[Entry]) -> bool:
    return any((entry.step, entry.state) == (_GUARD, "disarmed") and not entry.failed for entry in done)


def row(node: Summary | None, drift: Drift | None, done: Sequence[Entry], is_finished: bool) -> dict[str, Any]:
    """`drift` is from before the run changed anything, and `done` is what its steps then did on this host."""
    failure = next((entry for entry in done if entry.failed), None)
    if not done:
        return _row(node, FAILED, ["it cannot be reached"])
    if failure and (failure.changed or failure.step != _GUARD):
        return _row(node, FAILED, [f"in the task: {failure.task}", *_after_failure(done)], done)
    if any(entry.problems for entry in done) or (drift and drift["errors"]):
        return _row(node, REFUSED, ["see the error above"])
    if not (node and drift):
        return _row(node, NOT_REACHED, ["the run was refused"])
    change, causes = _planned(node, drift, done)
    is_reconfigured = not node["reconfigure"] or any(entry.step == _SETTINGS for entry in done)
    is_adopted = not node["is_foreign"] or any(entry.step == _ADOPTION for entry in done)
    is_whole = is_finished or (is_reconfigured and is_adopted and not drift["needs_trial"])
    if is_whole and (had_turn(done) or not drift["has_turn"]):
        return _row(node, change, causes, done)
    return _row(node, STOPPED if any(entry.changed for entry in done) else NOT_REACHED, causes, done)


def _after_failure(done: Sequence[Entry]) -> list[str]:
    undo = next((entry for entry in done if (entry.step, entry.state) == (_GUARD, "restored")), None)
    if not undo:
        return []
    if undo.failed:
        return ["the run could not undo its change; the node does that itself, at its timer or its next boot"]
    if undo.left:
        return [f"{' and '.join(undo.left)} did not work before either, and so keeps the new files"]
    return ["it is back on its last good files"] if undo.changed else []


def _planned(node: Summary, drift: Drift, done: Sequence[Entry]) -> tuple[str, list[str]]:
    if not node["is_member"]:
        return "initialise" if node["step"] == INIT else "join", ["it is not a node yet"]
    later = [entry for entry in done if not entry.in_turn and entry.step not in (_SETTINGS, _ADOPTION)]
    causes = [*drift["causes"], *(text for entry in later for text in entry.actions or entry.paths)]
    causes += [f"the settings of {part}" for part in node["reconfigure"]]
    if node["is_foreign"]:
        causes.append("its state.json is made anew" if node["lost_its_state"] else "it is adopted")
    if node["lost_its_node"]:
        return "rejoin", causes
    if drift["drain"]:
        return "drain", [drift["drain"], *causes]
    if restarts := _restarts(done):
        return f"restart {', '.join(restarts)}", causes
    return "files only" if causes else "no change", causes
