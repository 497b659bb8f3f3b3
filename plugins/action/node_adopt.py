"""Records a node that plain kubeadm made, with the settings that it was found to run."""

from __future__ import annotations

from ..module_utils.kubeadm import patch_files
from ..module_utils.kubeadm.enrolment import DONE
from ..plugin_utils.action import PLAN, Action, Result
from ..plugin_utils.plan import adoption, manifests, membership, patch_directory


class ActionModule(Action):
    def act(self) -> Result:
        node, stream = self.node, self.stream
        adopted = adoption.settings_digest(node, stream) if self.registered(PLAN)["node"]["as_adopted"] else None
        record = {**membership.record(node, stream), "version": str(node.installed_version)}
        record |= manifests.verified(node, stream, changing=())
        if node.spec.control_plane:
            record["patches"]["coredns"] = patch_files.digests(patch_directory.files(node, stream))["coredns"]
        return self.module("node_adopt", record={**record, "phase": DONE, "adopted": adopted})
