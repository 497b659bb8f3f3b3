"""The steps that a plan binds, each with the work of which it may be the rest.

A value that changes must be in the plan as it is. What an interruption leaves besides, such as a restart whose file is
written already, needs only that the plan had work for the same resource.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from ...module_utils.model.change import ADOPTION, Change, Key
from ...module_utils.rebuild.survivor import Standing
from ...module_utils.resources.control_plane import ControlPlane
from ...module_utils.resources.order import ORDER
from ...module_utils.resources.upgrade import Upgrade
from ..plan import encryption
from ..plan.drift import Drift
from ..plan.removal import Removal
from ..plan.summary import NodePlan
from .binding import Step
from .values import machine

_NODE, _TURN, _ENROLMENT, _KEY = "node", "turn", "enrolment", "encryption key"
# Check mode cannot show what a host is left to do halfway through these. Its values say what it becomes.
_BECOMING = [_ENROLMENT, ADOPTION]
_SERVICES = {resource.service for resource in ORDER}
# While the API is down, a plan says that it cannot tell what changes among the add-ons.
UNSEEN_ADDONS = Step("add-ons unseen", "apply what differs once the API works")


def of_revival(node: NodePlan) -> list[Step]:
    return [Step(_NODE, "replace its expired certificates")] if node.has_expired else []


def of_node(node: NodePlan, drift: Drift) -> list[Step]:
    found = of_revival(node)
    if node.is_rebuilt:
        found.append(Step(_NODE, "set its control plane aside"))
    if not node.is_member:
        return [*found, Step(_ENROLMENT, str(node.step))]
    if node.is_foreign:
        found.append(Step(ADOPTION, "adopt it"))
    if node.lost_its_node:
        found.append(Step(_NODE, "register its Node again", rest_of=_BECOMING))
    if drift.has_turn:
        found.append(Step(_TURN, "take one", rest_of=[*_BECOMING, ControlPlane.name], is_summary=True))
    if drift.drain:
        found.append(Step(_NODE, "drain it"))
    found += [Step("Node", _transition(key), rest_of=_BECOMING) for key in drift.labels]
    return found + [step for change in drift.changes for step in _of_change(change, drift.is_interrupted)]


def _transition(key: Key) -> str:
    before, after = ("unset" if value is None else value or '""' for value in (key.before, key.after))
    return f"{key.name} from {before} to {after}"


def _of_change(change: Change, is_interrupted: bool) -> Iterator[Step]:
    own = [*_BECOMING, change.resource, *([Upgrade.name] if change.resource == ControlPlane.name else [])]
    if change.kind == "file":
        path = change.paths[0]
        # A plan names no keys for a file of an unknown form, or for one in which many change.
        whole = f"all of {path}"
        yield Step(change.resource, "write its files", rest_of=own, is_summary=True)
        yield from (Step(path, _transition(key), rest_of=[*_BECOMING, whole]) for key in change.keys)
        if not change.keys:
            yield Step(whole, "write it", rest_of=_BECOMING)
        return
    for name in change.restarts:
        # An undo restarts what it puts back, and one service's stop may upset another.
        after_undo = [change.resource, *([_TURN] if name in _SERVICES else [])] if is_interrupted else []
        yield Step("restart", name, rest_of=[*_BECOMING, *after_undo])
    # What an action finds may be half of its own work, so only what it leaves is bound.
    yield from (Step(change.resource, f"{key.name} to {key.after}", rest_of=_BECOMING) for key in change.keys)
    if not (change.keys or (change.restarts and _SERVICES.issuperset(change.restarts))):
        yield Step(change.resource, change.description, rest_of=own)


def of_keys(planned: Sequence[encryption.Step], nodes: Mapping[str, NodePlan]) -> list[Step]:
    """The key that is replaced is named, so that a plan which is carried out makes no second one."""
    if not planned:
        return []
    if planned[0].target != encryption.NEW:
        return [Step(_KEY, "finish its change", within=[_KEY])]
    names = sorted({name for node in nodes.values() if node.keys for name in node.keys.names or ()})
    return [Step(_KEY, f"make a new one in place of {', '.join(names)}")]


def of_addons(pending: Iterable[Change]) -> list[Step]:
    """The others only keep the record of what runs have made."""
    return [Step("add-ons", change.subject, within=[UNSEEN_ADDONS.group]) for change in pending if change.subject]


def of_move(endpoint: str | None) -> list[Step]:
    return [Step("endpoint", f"move it to {endpoint}")] if endpoint else []


def of_removal(removal: Removal, has_node: bool) -> list[Step]:
    texts = {
        f"drain and delete the Node {removal.name}": has_node,
        "take it out of etcd": removal.leaves_etcd,
        f"empty the machine {machine(removal.machine_id or '')}": removal.machine_id,
        "end the cluster": not removal.in_cluster,
    }
    return [Step("reset", text) for text, is_due in texts.items() if is_due]


def of_recovery(standing: Standing | None, is_survivor: bool) -> list[Step]:
    if not standing:
        return [Step("recover", "go on without it, as it does not answer")]
    own = f"the machine {machine(standing.enrolment['machine_id'])}"
    text = f"make {own} the only member of etcd" if is_survivor else f"stop the etcd of {own}"
    return [Step("recover", text)] if standing.log else []
