"""Hands a node its signed certificates."""

from __future__ import annotations

from ..module_utils.kubeadm.enrolment import DONE
from ..plugin_utils.action import Action, Result
from ..plugin_utils.plan import identity, membership


class ActionModule(Action):
    def act(self) -> Result:
        node = self.node
        return self.module(
            "kubelet_credentials",
            directory=node.spec.credentials_directory,
            server=f"https://{node.spec.endpoint}",
            certificates=self.args["certificates"],
            record={**membership.record(node, self.stream), "phase": DONE},
            reason=identity.reissue_reason(node),
        )
