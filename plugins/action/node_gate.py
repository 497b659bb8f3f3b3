"""Holds a node in its batch until it is healthy and passes the user's own gates."""

from __future__ import annotations

from ..module_utils.errors import KubeError
from ..module_utils.poller import Deadline, NotYet, poll
from ..plugin_utils.action import DRIFT, PLAN, SCHEDULE, Action, Options, Result
from ..plugin_utils.documents.values import plain
from ..plugin_utils.libraries import library
from ..plugin_utils.steps import trial


class ActionModule(Action):
    def act(self) -> Result:
        asks_cluster = self.host not in self.registered(SCHEDULE)["without_api"]
        if self.check_mode:
            return {"changed": False}
        if self.args.get("own_gates"):
            return self._own_gates() if self.settings.rollout_gates and asks_cluster else {"changed": False}
        result = self._ask(self.settings.ready_timeout, asks_cluster, trial.options(self, after=True))
        result.pop("node", None)
        return result

    def _ask(self, timeout: int, asks_cluster: bool = True, with_trial: Options | None = None) -> Result:
        node, cni = self.node, self.registered(PLAN)["node"]["cni"]
        # A node that was not Ready, for want of a CNI say, is not made worse by staying so.
        was_ready = (node.enrolment.get("node") or {}).get("ready", False)
        may_lose_network = cni["leaves_bridge"] and "address" in self.settings.trial_skip
        return self.module(
            "node_gate",
            node_name=node.spec.name,
            require_ready=was_ready and not may_lose_network,
            require_routes=cni["is_live"] and cni["needs_peers"] and not self.cluster.is_down,
            asks_cluster=asks_cluster,
            drained=bool(self.registered(DRIFT)["drain"]),
            trial=with_trial,
            trial_timeout=self.settings.service_timeout,
            timeout=timeout,
        )

    def _own_gates(self) -> Result:
        deadline = Deadline(self.settings.ready_timeout)

        def passed() -> Result:
            result = self._ask(int(deadline.allow(deadline.seconds)))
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
