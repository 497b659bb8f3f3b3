"""Carries out one step of a change of the encryption key, on the control plane to which its task is delegated."""

from __future__ import annotations

from ...module_utils import key_rotation, paths
from .. import slots
from ..action import Action
from ..plan import encryption
from ..plan.encryption import NEW


def step(action: Action) -> None:
    planned, timeout = slots.KEY_STEPS.get()[int(action.args["number"])], action.settings.control_plane_timeout

    def move() -> None:
        key = slots.KEY.get()
        before, after = (
            [key.name if name == NEW else name for name in names] for names in (planned.before, planned.after)
        )
        action.call(
            key_rotation.move,
            key_rotation.Move(before, after, key, timeout),
            "its API server to restart (kube_control_plane_timeout)",
        )

    def rewrite() -> None:
        action.call(key_rotation.rewrite, timeout, "all Secrets to be written anew")

    if planned.kind == "move":
        action.changes.do(
            encryption.words(planned), move, paths.ENCRYPTION_CONFIG, restarts=["kube-apiserver"], node=planned.node
        )
    elif planned.kind == "rewrite":
        action.changes.do(encryption.words(planned), rewrite, node=planned.node)
    elif not action.check_mode:
        slots.KEY.add(action.call(key_rotation.obtain, None if planned.target == NEW else planned.target))
