"""Tells the user what a slow step waits for. A module cannot: nothing of it is seen until it ends."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Iterator

from ansible.utils.display import Display

FIRST_AFTER, THEN_EVERY = 10.0, 30.0

# By step: what it can spend long on, and in brackets what bounds that.
AWAITED = {
    "api_vip": "keepalived to be installed and to start (kube_package_lock_timeout, kube_service_timeout)",
    "bundle_build": "the downloads of programs and images (kube_download_timeout)",
    "cilium_kvstore_node": "Cilium's etcd to answer, or the cluster to give the node an identity (join_timeout)",
    "cilium_node": "the API server to take the CiliumNode",
    "cilium_registration": "the API server to take the CiliumNode",
    "containerd_service": "containerd to answer with its new settings (kube_service_timeout)",
    "control_plane_settings": "the control plane's pods to restart and be healthy (kube_control_plane_timeout)",
    "host_setup": "the package manager, or its lock (kube_package_lock_timeout)",
    "join_token": "kube-controller-manager to sign for the join token (kube_join_timeout)",
    "kubeadm_init": "`kubeadm init` to pull its images and start the control plane (kube_control_plane_timeout)",
    "kubeadm_node": "the kubelet to join the cluster and register its Node (kube_join_timeout)",
    "kubeadm_upgrade": "kubeadm to upgrade this node or renew its certificates (kube_control_plane_timeout)",
    "kubelet_service": "the kubelet to be healthy with its new settings (kube_service_timeout)",
    "kubelet_signing": "the cluster to sign the kubelet's certificates (kube_join_timeout)",
    "node_binaries": "the downloads of its programs (kube_download_timeout)",
    "node_drain": "its pods to leave; a disruption budget can hold them (kube_drain_timeout)",
    "node_gate": "a fresh Ready heartbeat, a working pod and kube_rollout_gates (kube_ready_timeout)",
    "node_guard": "the node's lock, or its last good state to run again (kube_lock_timeout, kube_service_timeout)",
    "node_images": "containerd to import the bundle's images (kube_download_timeout)",
    "node_pod_cidrs": "the control plane to give its Node a pod CIDR (kube_ready_timeout)",
    "node_probe": "the host, and the API server from there, to answer",
    "node_ready": "its Node to be Ready, and a pod to work on it (kube_ready_timeout)",
    "node_sync": "the kubelets to show their settings and ask for certificates (kube_service_timeout)",
    "pod_network": "its routes, and the other nodes to reach its pods (kube_ready_timeout)",
    "podcidr_wait": "the control plane to give its Node a pod CIDR (timeout)",
}


@contextlib.contextmanager
def announced(host: str, step: str) -> Iterator[None]:
    """Say what the step waits for, once it has taken long and then at intervals."""
    what, done, started = AWAITED.get(step, f"the step {step} to end"), threading.Event(), time.monotonic()

    def remind() -> None:
        pause = FIRST_AFTER
        while not done.wait(pause):
            Display().display(f"{host}: waiting {time.monotonic() - started:.0f} s so far for {what}")
            pause = THEN_EVERY

    reminder = threading.Thread(target=remind, daemon=True)
    reminder.start()
    try:
        yield
    finally:
        done.set()
        reminder.join()
