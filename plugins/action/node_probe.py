"""Looks at a host once, with what its variables say to look for."""

from __future__ import annotations

import time

from ansible.errors import AnsibleConnectionFailure

from ..module_utils.transport import pack
from ..plugin_utils.action import Action, Result
from ..plugin_utils.plan.cluster import CONTROL_PLANES, outsiders
from ..plugin_utils.plan.resolve import given_endpoint
from ..plugin_utils.render.host import listening_ports


class ActionModule(Action):
    def act(self) -> Result:
        is_outsider = self.args.get("enrolment_only")
        if not is_outsider and self.flow != "audit":
            return self._whole()
        # A host outside the run may be dead, and to an audit a dead host is a row.
        try:
            result = self.module("node_probe", enrolment_only=True, join=pack(None)) if is_outsider else self._whole()
        except AnsibleConnectionFailure as error:
            result = {"failed": True, "msg": error.message}
        return {"changed": False, "enrolment": None, "reason": result["msg"]} if result.get("failed") else result

    def _whole(self) -> Result:
        settings, control_plane = self.settings, CONTROL_PLANES in self.variables["group_names"]
        can_join = settings.join_token and (settings.join_ca_hash or settings.join_unsafe_skip_ca_verification)
        before = time.time()
        result = self.module(
            "node_probe",
            node_name=settings.node_name,
            ports=listening_ports(settings, control_plane),
            resolv_conf=settings.kubelet_config.get("resolvConf") or settings.resolv_conf,
            endpoint=given_endpoint(settings) if can_join or control_plane else None,
            join=pack({"token": settings.join_token, "ca_hashes": settings.join_ca_hash} if can_join else None),
        )
        if not result.get("failed"):
            host, after = result.pop("host"), time.time()
            # The host read its clock at some moment of the call.
            host["clock_offset"] = host["time"] - min(max(host["time"], before), after)
            result["found"] = {"host": host, "enrolment": result.pop("enrolment")}
            groups, in_play = self.variables["groups"], self.variables["ansible_play_batch"]
            result["also_ask"] = outsiders(
                groups, in_play, control_plane and not result["found"]["enrolment"]["record"]
            )
        return result
