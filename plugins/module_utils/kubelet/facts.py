"""The files from which the kubelet takes its settings, whoever wrote them."""

from __future__ import annotations

import glob
import os
from collections.abc import Mapping

from .. import paths
from ..system import environment
from ..system.files import read_text
from .flags import by_name

# As our unit reads them. Of one variable the last file counts, and of one flag the last variable.
ENV_FILES = (
    f"{paths.KUBELET_DIR}/kubeadm-flags.env",
    "/etc/default/kubelet",
    "/etc/sysconfig/kubelet",
    paths.KUBELET_ENV_FILE,
)
_VARIABLES = ("KUBELET_KUBEADM_ARGS", "KUBELET_EXTRA_ARGS", paths.KUBELET_ENV_VARIABLE)
# What a kubelet makes in the directory of each flag.
_STATE = {
    "root-dir": "pods plugins plugins_registry pod-resources device-plugins checkpoints image_manager "
    "*_manager_state *_pods_state",
    "cert-dir": "kubelet.crt kubelet.key kubelet-client-*.pem kubelet-server-*.pem",
}


def gather() -> dict[str, str]:
    drop_ins = [
        os.path.join(directory, name)
        for directory, _, names in os.walk(paths.KUBELET_DROP_IN_DIR)
        for name in names
        if name.endswith(".conf")
    ]
    texts = {path: read_text(path) for path in (paths.KUBELET_CONFIG, *drop_ins, *ENV_FILES)}
    return {path: text for path, text in texts.items() if text is not None}


def flags_in(files: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    """Return each flag that these env files give, with its value and its file."""
    values = {
        name: (value, path) for path in ENV_FILES for name, value in environment.variables(files.get(path, "")).items()
    }
    return {
        flag: (text, values[name][1])
        for name in _VARIABLES
        if name in values
        for flag, text in by_name(environment.split(values[name][0])).items()
    }


def state_elsewhere() -> list[str]:
    """Return the kubelet's own files and directories outside its usual one. What lies beside them may be anyone's."""
    flags = flags_in(gather())
    found = [
        path
        for flag, names in _STATE.items()
        if flag in flags and os.path.isabs(flags[flag][0])
        for name in names.split()
        for path in sorted(glob.glob(os.path.join(glob.escape(os.path.normpath(flags[flag][0])), name)))
    ]
    return [path for path in found if not path.startswith(f"{paths.KUBELET_DIR}/")]
