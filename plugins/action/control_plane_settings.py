"""Renders the changed settings of a live control plane."""

from __future__ import annotations

from ..module_utils.transport import pack, pack_files
from ..plugin_utils.action import Action, Result
from ..plugin_utils.plan import membership
from ..plugin_utils.render.kubeadm import INIT, Credentials
from ..plugin_utils.render.kubeadm_documents import new_token
from ..plugin_utils.steps.control_plane import applied_configuration


class ActionModule(Action):
    def act(self) -> Result:
        stream = self.stream
        return self.module(
            "control_plane_settings",
            parts=stream.parts,
            planned=membership.changed_parts(self.node, stream),
            version=str(stream.spec.version),
            patch_directory=stream.patch_directory,
            # kubeadm wants a token here, and no phase that runs creates it.
            documents=pack(stream.for_kubeadm(Credentials(new_token(), None), INIT)),
            stream=pack(stream.for_validation()),
            files=pack_files([applied_configuration(self)]),
            timeout=self.settings.control_plane_timeout,
        )
