"""Renders the configuration for `kubeadm init` or `kubeadm join`, with the credentials that apply."""

from __future__ import annotations

from ..module_utils.transport import pack, pack_files
from ..plugin_utils.action import Action, Result
from ..plugin_utils.documents.values import plain
from ..plugin_utils.plan import joins, kubelet_health, manifests, membership
from ..plugin_utils.render.kubeadm import INIT, JOIN, Credentials
from ..plugin_utils.render.kubeadm_documents import new_token


class ActionModule(Action):
    @property
    def step(self) -> str:
        return "kubeadm_init" if self.cluster.init_host == self.host else "kubeadm_node"

    def act(self) -> Result:
        node, stream, settings = self.node, self.stream, self.settings
        credentials = self._credentials()
        return self.module(
            "kubeadm_node",
            record=membership.record(node, stream),
            documents=pack(stream.for_kubeadm(credentials, INIT if node.spec.first else JOIN)),
            stream=pack(stream.for_validation()),
            validate=node.enrolment["installed"]["kubeadm"] == str(node.spec.version),
            files=pack_files([stream.stored(credentials.ca_hashes)]),
            secrets=pack([credentials.token, credentials.certificate_key]),
            kubelet_flags=self.args.get("kubelet_flags"),
            timeout=settings.join_timeout,
            command_timeout=joins.command_timeout(settings),
            patch_directory=stream.patch_directory,
            healthz_address=kubelet_health.address(stream),
            verified=manifests.verified(node, stream, membership.changed_parts(node, stream)),
        )

    def _credentials(self) -> Credentials:
        node, settings = self.node, self.settings
        if node.spec.first or node.is_member or node.spec.issued:
            return Credentials(settings.join_token or new_token(), None)
        drawn = plain(self.registered("_kube_secrets"))
        key = drawn["certificate_key"] if node.spec.control_plane else None
        if node.enrolment.get("token_works"):
            return Credentials(str(settings.join_token), key, tuple(settings.join_ca_hash))
        ca_hashes = node.known.ca_hashes or plain(self.registered("_kube_token")["ca_hashes"])
        return Credentials(drawn["token"], key, tuple(ca_hashes))
