"""The steps of a live node, each with its options, and the files that an undo of them needs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils import paths
from ...module_utils.cni import masquerade, network
from ...module_utils.host import kernel
from ...module_utils.host.running import KUBEADM_FILES
from ...module_utils.kubeadm import vip
from ...module_utils.rollout.restore import STATE_FILE
from ...modules import cni_conflist, kubelet_envfile
from ..action import Action, Options
from ..bundle.delivery import BundleAction
from ..plan.drift import Steps
from ..render import kubelet as kubelet_files
from . import binaries, containerd, host, images, kubelet, trial
from . import network as network_step

# An undo puts back every path that these change. Packages, images, swap and the firewall stay as they were made.
_UNDONE = ("binaries", "containerd", "envfile", "kubelet", "conflist")
_NETWORK_FILES = (paths.CNI_CONFLIST, masquerade.FILE, network.UNIT, network.ROUTES_UNIT, network.ROUTES_PROGRAM)


def _with_defaults(argument_spec: Any, given: Options) -> Options:
    return {**{name: option.get("default") for name, option in argument_spec.items()}, **given}


def options(action: BundleAction, node: Mapping[str, Any]) -> dict[str, Options]:
    """`node` is the summary."""
    wanted, cni = {"host": host.options(action)}, node["cni"]
    if not node["as_adopted"]:
        wanted |= {
            "binaries": binaries.options(action),
            "containerd": containerd.options(action)[0],
            "envfile": _with_defaults(kubelet_envfile.ARGUMENT_SPEC, node["envfile"]),
            "kubelet": kubelet.options(action),
        }
        if not trial.room_waits_for_api(action) and (room := trial.room_options(action)):
            wanted["room"] = room
        if node["bundle"]:
            wanted["images"] = {**images.options(action), "chunks": None}
    if node["holds_vip"]:
        wanted["vip"] = network_step.vip_options(action)
    if cni["mode"] == "bridge" and cni["pod_cidrs"]:
        wanted["network"] = network_step.options(action, cni["pod_cidrs"])
        conflist = {key: cni[key] for key in ("mtu", "multicall_binary", "on_shadow", "pod_cidrs")}
        conflist |= {"interface": node["interface"], "bin_dir": paths.CNI_BIN_DIR}
        wanted["conflist"] = _with_defaults(cni_conflist.ARGUMENT_SPEC, conflist)
    if cni["leaves_bridge"]:
        wanted["handover"] = {"cni": cni["mode"], "needs_successor": "address" not in action.settings.trial_skip}
    return wanted


def files_to_keep(action: Action, node: Mapping[str, Any], steps: Steps) -> list[str]:
    """The plan may be stale if another run held the lock, so the files that a run always manages are kept too."""
    kept = {path for name in _UNDONE if name in steps for path in steps[name]["paths"]}
    kept |= {file.path for file in kubelet_files.files(action.stream)}
    kept |= {paths.CONTAINERD_CONFIG, paths.KUBELET_ENV_FILE, kernel.MODULES_FILE, kernel.SYSCTL_FILE, STATE_FILE}
    if node["upgrade"]:
        # kubeadm moves the runtime's socket from the Node to instance-config.yaml, and cannot go on without either.
        kept |= {path for path in KUBEADM_FILES if "instance-config" not in path} | {paths.KUBEADM_CONFIG}
    if node["holds_vip"]:
        kept |= {*vip.FILES}
    if node["cni"]["is_live"] or node["cni"]["leaves_bridge"]:
        kept |= {*_NETWORK_FILES}
    return sorted(kept - {paths.CONTAINERD_ORIGINAL})
