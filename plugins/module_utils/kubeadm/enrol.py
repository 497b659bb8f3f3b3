"""Makes the host a node with `kubeadm init` or `kubeadm join`, and resumes either if it was interrupted."""

from __future__ import annotations

import contextlib
import glob
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass

from .. import paths
from ..clients.client import Client, Unreachable
from ..cluster import describe, trust
from ..cluster.node_watch import NodeWatch
from ..errors import KubeError
from ..kubelet import health, health_relay
from ..model.observed import Record
from ..poller import Deadline, NotYet, poll
from ..system import service, systemd
from ..system.changes import Changes, File
from ..system.state import ENROLMENT, REBUILD, RECOVERING, State, digest, exclusive
from . import applied, command, diagnosis, inputs, manifests, ring, static_pods
from .command import Document
from .enrolment import DONE, INIT, ISSUED, JOIN, JOIN_CONTROL_PLANE, STARTED, recorded
from .patch_files import Patches

# What kubeadm would object to on a second try, all of it left by the first.
_OWN_LEFTOVERS = (
    *(f"Port-{port}" for port in (2379, 2380, 10250, 10257, 10259)),
    *(f"FileAvailable--etc-kubernetes-manifests-{name}.yaml" for name in manifests.COMPONENTS),
    "DirAvailable--var-lib-etcd",
    "DirAvailable--etc-kubernetes-manifests",
)
_JOIN_FILES = (
    paths.KUBELET_KUBECONFIG,
    paths.BOOTSTRAP_KUBECONFIG,
    paths.CLUSTER_CA,
    f"{paths.KUBELET_DIR}/pki/kubelet-client-*.pem",
)
# An init that is tried again with other settings makes these anew. CAs and etcd's data are never removed.
_INIT_FILES = (
    f"{paths.KUBERNETES_DIR}/*.conf",
    f"{paths.PKI_DIR}/apiserver.*",
    f"{paths.PKI_DIR}/etcd/peer.*",
    f"{paths.PKI_DIR}/etcd/server.*",
    f"{paths.KUBELET_DIR}/pki/kubelet-client-*.pem",
)


@dataclass(frozen=True)
class Enrolling:
    record: Record
    documents: Sequence[Document]
    # All of the node's documents, with credentials that open nothing.
    to_validate: Sequence[Document]
    # Whether the wanted kubeadm is there already, and so can be asked in check mode.
    has_kubeadm: bool
    stored: File
    secrets: list[str]
    kubelet_flags: list[str]
    patches: Patches
    inputs: inputs.Inputs
    # Of a control plane whose Secrets are encrypted.
    keys: ring.Seed | None
    healthz_address: str
    # The digests of the manifests and patches that the plan found to be right.
    verified: dict[str, dict[str, str]]
    timeout: int
    command_timeout: int
    # Whether the host's files of an earlier control plane are set aside first, and a backup's put in their place.
    is_rebuilt: bool


def converge(asked: Enrolling, changes: Changes) -> None:
    name, action = asked.record["name"], asked.record["action"]
    with exclusive(changes.check_mode) as state:
        earlier = None if asked.is_rebuilt else recorded(state)
        if action != ISSUED and (not earlier or earlier["phase"] != DONE):
            changes.secrets += asked.secrets
            if not changes.check_mode or asked.has_kubeadm:
                command.validate(asked.to_validate)
            changes.put(asked.stored)
            # Check mode cannot compare them with a backup's.
            for file in () if asked.is_rebuilt else asked.inputs.files:
                inputs.show(file, changes)
            verb = "resume" if earlier else "run"
            changes.do(f"{verb} kubeadm {action} as {name}", lambda: _enrol(asked, state), restarts=["kubelet"])
            return
        if earlier and asked.verified["manifests"].keys() - earlier.get("manifests", {}).keys():
            changes.do("record the control plane's manifests", lambda: applied.note(state, **asked.verified))
        if not changes.check_mode:
            _await_membership(name, asked.timeout)


def _enrol(asked: Enrolling, state: State) -> None:
    record, earlier, documents = asked.record, recorded(state), asked.documents
    name, action = record["name"], record["action"]
    settings, patches = digest(record), asked.patches.digests()
    if not (earlier and action == JOIN and _is_ready(name)):
        if action != INIT:
            _await_endpoint(documents, asked.timeout)
        state.set(ENROLMENT, {**record, "phase": STARTED, "inputs": settings})
        asked.patches.place()
        asked.inputs.place()
        if asked.keys:
            ring.seed(asked.keys)
        arguments = ["init", "--skip-token-print"] if action == INIT else ["join"]
        if earlier:
            _clear_first_try(name, action, settings_changed=earlier["inputs"] != settings)
        if earlier or asked.is_rebuilt:
            ignored = [*_OWN_LEFTOVERS, f"Port-{record['port']}"]
            arguments.append(f"--ignore-preflight-errors={','.join(ignored)}")
            if earlier and action == JOIN_CONTROL_PLANE:
                # kubeadm's own health check would count this host's half-made member against the cluster.
                arguments.append("--skip-phases=check-etcd")
        began = time.time()
        try:
            with health_relay.to(asked.healthz_address):
                command.kubeadm(arguments, documents, asked.command_timeout)
        except command.KubeadmFailed as error:
            raise KubeError(f"{diagnosis.explain(error, record, began)}\nThe next run resumes from here.") from None
    service.verify("kubelet", lambda unit: health.check(unit, asked.kubelet_flags), asked.timeout)
    _await_membership(name, asked.timeout)
    inputs.keep({part: asked.inputs.wanted(part) for part in asked.inputs.read_by})
    state.set(ENROLMENT, {**record, "phase": DONE, "patches": patches, "manifests": manifests.digests()})
    state.set(REBUILD, None)
    state.set(RECOVERING, None)


def _clear_first_try(name: str, action: str, settings_changed: bool) -> None:
    systemd.systemctl("stop", "kubelet")
    # Even a longer time-out changes the manifests. The first try's pods would pass kubeadm's health check, and
    # be replaced while it goes on. An etcd that has joined stays, as the quorum may rest on it.
    static_pods.remove([part for part in manifests.COMPONENTS if action == INIT or part != "etcd"], name)
    patterns = [*_JOIN_FILES] if action != INIT else []
    if action != JOIN and settings_changed:
        patterns += _INIT_FILES
    for path in {path for pattern in patterns for path in glob.glob(pattern)}:
        os.unlink(path)


def _is_ready(name: str) -> bool:
    """kubeadm refuses to join under the name of a Ready node, even when that is the same host."""
    with contextlib.suppress(KubeError):
        node = describe.node(Client.from_kubeconfig(paths.KUBELET_KUBECONFIG), name)
        return bool(node and describe.is_ready(node))
    return False


def _await_endpoint(documents: Sequence[Document], timeout: float) -> None:
    """kubeadm's own error for an endpoint that is out of reach does not give the cause. A join has one document."""
    discovery = documents[0]["discovery"].get("bootstrapToken")

    def answers() -> None:
        try:
            trust.published_ca(trust.anonymous(discovery["apiServerEndpoint"]))
        except Unreachable as error:
            raise NotYet(str(error)) from None

    if discovery:
        poll(answers, "the API endpoint (kube_api_endpoint, kube_join_timeout)", Deadline(timeout), interval=1)


def _await_membership(name: str, timeout: float) -> None:
    deadline = Deadline(timeout)
    watch = NodeWatch(paths.KUBELET_KUBECONFIG, name, deadline)
    poll(watch.probe, f"the cluster to know this host as {name}", deadline)
