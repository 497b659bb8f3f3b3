"""Looks at a host once, with what its variables say to look for."""

from __future__ import annotations

import time

from ansible.errors import AnsibleConnectionFailure

from ..module_utils.errors import KubeError
from ..module_utils.transport import pack
from ..plugin_utils import sealing
from ..plugin_utils.action import Action, Result
from ..plugin_utils.plan import containerd, control_plane, host_checks
from ..plugin_utils.plan.cluster import CONTROL_PLANES, outsiders
from ..plugin_utils.plan.resolve import given_endpoint


class ActionModule(Action):
    def act(self) -> Result:
        is_outsider = self.args.get("enrolment_only")
        if not is_outsider and self.flow != "audit":
            self._require_lockstep()
            return self._whole()
        # A host outside the run may be dead, and to an audit a dead host is a row.
        try:
            result = self._enrolment() if is_outsider else self._whole()
        except AnsibleConnectionFailure as error:
            return {"changed": False, "reason": error.message, "state": "unreachable"}
        return {"changed": False, **self.failed_in_audit(result["msg"])} if result.get("failed") else result

    def failed_in_audit(self, message: str) -> Result:
        return {"reason": message, "state": "error"}

    def _require_lockstep(self) -> None:
        strategy = self._task.get_play().strategy
        if strategy.endswith(("free", "host_pinned")) and len(self.variables["ansible_play_batch"]) > 1:
            raise KubeError(
                f"This play has the strategy {strategy}, and the roles check all hosts before they change any. "
                "Give the play `strategy: linear`."
            )

    def _enrolment(self) -> Result:
        result = self.module("node_probe", questions=pack({}), join=pack(None), key=sealing.KEY)
        return result if result.get("failed") else {"changed": False, "found": result["sealed"]}

    def _whole(self) -> Result:
        settings, is_control_plane = self.settings, CONTROL_PLANES in self.variables["group_names"]
        can_join = settings.join_token and (settings.join_ca_hash or settings.join_unsafe_skip_ca_verification)
        questions = {
            "host": host_checks.questions(settings, is_control_plane),
            "containerd": containerd.questions(settings),
            "control_plane": control_plane.questions(settings),
            "kubelet": {},
        }
        before = time.time()
        result = self.module(
            "node_probe",
            node_name=settings.node_name,
            questions=pack(questions),
            endpoint=given_endpoint(settings) if can_join or is_control_plane else None,
            join=pack({"token": settings.join_token, "ca_hashes": settings.join_ca_hash} if can_join else None),
            key=sealing.KEY,
        )
        if not result.get("failed"):
            found, after = sealing.unseal(result.pop("sealed")), time.time()
            host = found["host"]
            # The host read its clock at some moment of the call.
            host["clock_offset"] = host["time"] - min(max(host["time"], before), after)
            result["found"] = sealing.seal(found)
            groups, in_play = self.variables["groups"], self.variables["ansible_play_batch"]
            result["also_ask"] = outsiders(groups, in_play, is_control_plane and not found["enrolment"]["record"])
        return result
