"""The steps that make a host a node."""

from __future__ import annotations

import secrets

from ..module_utils.cluster import csr_api, tokens
from ..module_utils.identity import credentials
from ..module_utils.kubeadm import adopt, certificates, enrol, patch_files
from ..module_utils.kubeadm.enrolment import DONE
from ..module_utils.trial import newcomer
from ..module_utils.unknown import UNKNOWN
from ..plugin_utils import signing, slots
from ..plugin_utils.action import Action
from ..plugin_utils.plan import (
    adoption,
    encryption,
    identity,
    joins,
    kubelet_health,
    manifests,
    membership,
    patch_directory,
    trial,
)
from ..plugin_utils.render.kubeadm import INIT, JOIN, Credentials
from ..plugin_utils.render.kubeadm_documents import new_token
from ..plugin_utils.task import Result

_TIMEOUTS = ("kube_download_timeout", "kube_control_plane_timeout", "kube_join_timeout")


class ActionModule(Action):
    def adopt(self) -> None:
        """Record a node that plain kubeadm made, with the settings that it was found to run."""
        node, documents = self.node, self.documents
        record, verified = membership.record(node, documents), manifests.verified(node, documents, changing=())
        record["version"], record["phase"] = str(node.installed_version), DONE
        record["manifests"], record["patches"] = verified["manifests"], verified["patches"]
        record["adopted"] = adoption.settings_digest(node, documents) if self.plan.as_adopted else None
        if node.spec.control_plane:
            record["patches"]["coredns"] = patch_files.digests(patch_directory.files(node, documents))["coredns"]
        self.call(adopt.converge, record)

    def order(self) -> Result:
        """Draw the secrets that this run's joins share, and order those."""
        slots.JOIN_SECRETS.add(joins.Secrets(new_token(), secrets.token_hex(32)))
        nodes, usual = self.plans(), joins.longest(self.settings)
        new = [host for host, node in nodes.items() if not node.is_member]
        seconds = {host: max(joins.longest(self.settings_of(host, *_TIMEOUTS)), usual) for host in new}
        return {"turns": [vars(turn) for turn in joins.turns(nodes, seconds, int(self.variables["ansible_forks"]))]}

    def token(self) -> None:
        ttl = self.settings.join_token_ttl + int(self.args.get("extra", 0))
        asked = tokens.Token(self.admin_kubeconfig, slots.JOIN_SECRETS.get().token, ttl, self.settings.join_timeout)
        awaited = "kube-controller-manager to sign for the join token (kube_join_timeout)"
        slots.CA_HASHES.add(self.as_administrator(tokens.issue, asked, awaited))

    def share_certificates(self) -> None:
        asked = certificates.Upload(slots.JOIN_SECRETS.get().certificate_key, self.settings.join_timeout)
        slots.RING.add(self.call(certificates.upload, asked, "kubeadm to upload the certificates"))

    def kubeadm(self) -> None:
        node, documents, given = self.node, self.documents, self._credentials()
        for_kubeadm = documents.for_kubeadm(given, INIT if node.spec.first else JOIN)
        if node.spec.first and self._keeps_addons():
            for_kubeadm[0]["skipPhases"] = [*for_kubeadm[0].get("skipPhases", ()), "addon"]
        asked = enrol.Enrolling(
            record=membership.record(node, documents),
            documents=for_kubeadm,
            to_validate=documents.for_validation(),
            has_kubeadm=node.enrolment["installed"]["kubeadm"] == str(node.spec.version),
            stored=documents.stored(given.ca_hashes),
            secrets=list(filter(None, [given.token, given.certificate_key])),
            kubelet_flags=self.desired.kubelet_flags(),
            patches=documents.patches,
            inputs=membership.inputs_of(node, documents),
            keys=encryption.seed(node, slots.RING.find() or []) if self.plan.keys else None,
            healthz_address=kubelet_health.address(documents),
            verified=manifests.verified(node, documents, self.plan.reconfigure),
            timeout=self.settings.join_timeout,
            command_timeout=joins.command_timeout(self.settings),
            is_rebuilt=node.is_rebuilt,
        )
        awaited = "the kubelet to join the cluster and register its Node (kube_join_timeout)"
        if self.cluster.init_host == self.host:
            awaited = "`kubeadm init` to pull its images and start the control plane (kube_control_plane_timeout)"
        self.call(enrol.converge, asked, awaited)

    def _keeps_addons(self) -> bool:
        """kubeadm would write CoreDNS and kube-proxy anew, and so undo edits to them and restart their pods."""
        manifest = slots.BACKUP.get(slots.ACROSS_PROBES).manifest if self.cluster.restored else None
        if not manifest or manifest["kubernetes"] != self.plan.version:
            return False
        return all(manifest["parts"].get(part) == self.documents.parts.get(part) for part in ("coredns", "kube-proxy"))

    def _credentials(self) -> Credentials:
        node, settings = self.node, self.settings
        if node.spec.first or node.is_member or node.spec.issued:
            return Credentials(settings.join_token or new_token(), None)
        drawn = slots.JOIN_SECRETS.get()
        key = drawn.certificate_key if node.spec.control_plane else None
        if node.enrolment.get("token_works"):
            return Credentials(str(settings.join_token), key, tuple(settings.join_ca_hash))
        return Credentials(drawn.token, key, node.known.ca_hashes or tuple(slots.CA_HASHES.get()))

    def request_certificates(self) -> None:
        spec = self.node.spec
        asked = credentials.Subject(spec.credentials_directory, spec.name, spec.serving_names)
        slots.REQUESTS.add(self.call(credentials.request, asked), self.host)

    def sign_certificates(self) -> None:
        """Sign with the given CA, or have the cluster sign."""
        spec, settings, requests = self.node.spec, self.settings, slots.REQUESTS.get(self.host)
        if not self.check_mode:
            signing.require_own(spec, requests)
        if authority := identity.authority(settings):
            signed = {
                use: UNKNOWN if self.check_mode else authority.sign(spec, use, pem) for use, pem in requests.items()
            }
            signed["ca"] = authority.pem
        else:
            asked = csr_api.Signing(
                self.admin_kubeconfig, requests, settings.kubelet_certificate_ttl, settings.join_timeout
            )
            signed = self.as_administrator(
                csr_api.sign, asked, "the cluster to sign its certificates (kube_join_timeout)"
            )
        slots.CERTIFICATES.add(signed, self.host)

    def install_certificates(self) -> None:
        node = self.node
        asked = credentials.Issued(
            directory=node.spec.credentials_directory,
            server=f"https://{node.spec.endpoint}",
            certificates=slots.CERTIFICATES.get(self.host),
            record={**membership.record(node, self.documents), "phase": DONE},
            reason=identity.reissue_reason(node) or "they were in memory",
            is_after_reboot=self.flow == "maintain",
        )
        self.call(credentials.install, asked)

    def trial(self) -> None:
        """Wait for the node to work. Check mode has nothing to wait for."""
        if self.check_mode:
            return
        node, is_whole = self.node, not self.args.get("runtime_only")
        asked = newcomer.Acceptance(
            node_name=node.spec.name,
            on_bridge=is_whole and self.settings.cni == "bridge",
            api_server=is_whole and node.is_broken,
            trial=trial.setting(node, self.documents, after="kubelet" in self.roles),
            service_subnets=node.spec.service_subnets,
            timeout=self.settings.ready_timeout,
        )
        self.call(newcomer.accept, asked, "its Node to be Ready, and a pod to work on it (kube_ready_timeout)")
