"""Holds a node in its batch until it is healthy and passes the user's own gates."""

from __future__ import annotations

from ..module_utils.errors import KubeError
from ..module_utils.poller import Deadline, NotYet, poll
from ..plugin_utils.action import Action, Result
from ..plugin_utils.documents.values import plain
from ..plugin_utils.libraries import library


class ActionModule(Action):
    def act(self) -> Result:
        deadline = Deadline(self.settings.ready_timeout)
        # A node that was not Ready, for want of a CNI say, is not made worse by staying so.
        was_ready = (self.node.enrolment.get("node") or {}).get("ready", False)

        def passed() -> Result:
            timeout = int(deadline.allow(deadline.seconds))
            result = self.module("node_gate", node_name=self.node.spec.name, require_ready=was_ready, timeout=timeout)
            node = plain(result.pop("node", None))
            closed = [gate for gate in self.settings.rollout_gates if node and not _holds(gate, node)]
            if closed:
                raise NotYet(f"not true of the Node: {'; '.join(closed)}")
            return result

        return poll(passed, "kube_rollout_gates (kube_ready_timeout)", deadline, interval=2)


def _holds(gate: str, node: object) -> bool:
    jmespath = library("jmespath")
    try:
        return bool(jmespath.search(gate, node))
    except jmespath.exceptions.JMESPathError as error:
        raise KubeError(f"kube_rollout_gates: {gate} cannot be evaluated: {error}") from None
