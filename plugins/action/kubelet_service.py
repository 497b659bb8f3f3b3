"""Renders the kubelet's files."""

from __future__ import annotations

from ..module_utils.transport import pack_files
from ..plugin_utils.action import Action, Result
from ..plugin_utils.render import kubelet


class ActionModule(Action):
    def act(self) -> Result:
        node, stream = self.node, self.stream
        # The cluster answered, and has no such Node. A kubelet registers only when it starts.
        was_deleted = node.is_member and node.enrolment.get("node", True) is None
        reason = self.args.get("restart_reason") or ("its Node was deleted" if was_deleted else None)
        return self.module(
            "kubelet_service",
            files=pack_files(kubelet.files(stream)),
            registration_files=pack_files(kubelet.registration_files(stream)),
            flags=self.args["flags"],
            replaced=self.args.get("replaced"),
            enrolled=node.is_member or bool(reason),
            restart_reason=reason,
            manager_policies=kubelet.manager_policies(kubelet.config(stream)),
            timeout=self.settings.service_timeout,
        )
