"""What the controller needs to know of a host to plan its control plane."""

from __future__ import annotations

import glob
import os
import re
import time
from collections.abc import Iterable, Mapping

from .. import paths
from ..errors import KubeError
from ..model.observed import ControlPlaneQuestions, StaticPods
from ..system import systemd
from ..system.files import read_text
from ..system.state import ENROLMENT, State
from ..versions import reported_version
from . import applied, command, inputs, manifests, patch_files, pki, ring, static_pods
from .enrolment import DONE


def gather(asked: ControlPlaneQuestions) -> StaticPods:
    patches = {directory: patch_files.read(directory) for directory in asked["patch_directories"]}
    if asked["own_patches"]:
        patches[paths.STATIC_POD_PATCHES] = asked["own_patches"]
    texts = [text for files in patches.values() for text in (files or {}).values()]
    named = [*asked["paths"], *(path for text in texts for path in re.findall(r"""(?<![\w/])/[^\s"',:}\]]*""", text))]
    live = manifests.live()
    found: StaticPods = {"patches": patches, "existing": _existing(named), "manifests": live}
    found["files"], found["ring"] = inputs.observe(found["existing"]), ring.observe()
    found["keys"] = glob.glob(f"{paths.PKI_DIR}/**/*ca.key", recursive=True)
    if asked["backup_schedule"]:
        try:
            systemd.elapses(asked["backup_schedule"], time.time())
        except KubeError as error:
            found["schedule_error"] = str(error)
    if live:
        found["due"], found["expired"] = pki.due(asked["renew_days"]), pki.expired()
        found["keepalived"] = read_text(paths.KEEPALIVED_CONFIG) or ""
        found["processes"], found["copies"] = static_pods.processes(), _copies()
        found["in_force"] = inputs.in_force()
        try:
            found["rendered"] = _rendered(live, {directory: files for directory, files in patches.items() if files})
        except KubeError as error:
            found["render_error"] = str(error)
    return found


def _existing(named: Iterable[str]) -> dict[str, str]:
    """Any of the paths may be a volume's, its mount point, or a file below that."""
    known = set(map(os.path.normpath, named))
    below = {path[len(mount) :] for path in known for mount in known if path.startswith(f"{mount}/")}
    candidates = known | {root + rest for root in known if os.path.isdir(root) for rest in below}
    return {path: "directory" if os.path.isdir(path) else "file" for path in candidates if os.path.exists(path)}


def _copies() -> dict[str, str]:
    """Return the other files among the manifests that define a component's pod. The kubelet may run either."""
    others = set(glob.glob(f"{paths.MANIFEST_DIR}/*")) - set(map(manifests.path, manifests.COMPONENTS))
    return {
        path: part
        for path in sorted(filter(os.path.isfile, others))
        for part in manifests.COMPONENTS
        if f"\n  name: {part}\n  namespace: kube-system\n" in (read_text(path) or "")
    }


def _rendered(live: Mapping[str, str], directories: Mapping[str, dict[str, str]]) -> dict[str, dict[str, str]]:
    """What kubeadm makes of the settings last applied, with each directory of patches and, under "", with none.

    Only manifests that no run has verified need this, so kubeadm does not run on a converged node.
    """
    record = State().get(ENROLMENT) or {}
    unknown = [part for part in live if part not in record.get("manifests", {})]
    if not unknown or record.get("phase", DONE) != DONE:
        return {}
    server = live.get("kube-apiserver", "")
    address = record.get("address") or manifests.flag(server, "advertise-address")
    port = record.get("port") or manifests.flag(server, "secure-port")
    if not address or not str(port).isdigit():
        raise KubeError(f"{manifests.path('kube-apiserver')} names no address and port.")
    name = record.get("name") or manifests.flag(live.get("etcd", ""), "name") or "node"
    own = reported_version(command.kubeadm(["version", "--output=short"], []).strip())
    running = {part: manifests.version_of(text) or own for part, text in live.items() if part != "etcd"}
    if any(version.series != own.series for version in running.values()):
        if record:
            # An upgrade has begun, and has been let past this comparison.
            return {}
        raise KubeError(f"This host's kubeadm is {own}. Install that of {max(running.values())}, which wrote them.")
    cluster = (applied.on_host() if record else None) or applied.in_cluster(timeout=0)
    cluster = re.sub(
        r"(?m)^kubernetesVersion: .*", f"kubernetesVersion: v{running.get('kube-apiserver', own)}", cluster
    )
    found = {}
    for directory in ("", *directories):
        init = command.init_configuration(cluster, address, int(str(port)), name)
        found[directory] = manifests.render([init, cluster], unknown, directories.get(directory))
    return found
