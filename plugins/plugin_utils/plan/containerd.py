"""Plans containerd's configuration on one node."""

from __future__ import annotations

from typing import Any

from ...module_utils import paths
from ..documents import toml_text
from ..findings import Findings
from ..render import containerd, kubelet
from ..render.stream import Stream
from ..settings.variables import Settings
from .resolve import Resolved


def containerd_config(node: Resolved, stream: Stream, files: dict[str, str], findings: Findings) -> dict[str, Any]:
    """`files` has the text of the host's config.toml and of its saved original, where they exist."""
    original = files.get(paths.CONTAINERD_ORIGINAL, files.get(paths.CONTAINERD_CONFIG, ""))
    return containerd.config(node.spec.settings, original, stream.sandbox_image, uses_systemd_cgroup(stream), findings)


def uses_systemd_cgroup(stream: Stream) -> bool:
    return kubelet.config(stream).get("cgroupDriver") == "systemd"


def questions(settings: Settings) -> dict[str, Any]:
    """What the probe needs to know before it looks at containerd."""
    return {}


def check(node: Resolved, stream: Stream, findings: Findings) -> None:
    with findings.about("containerd"):
        toml_text.dump(containerd_config(node, stream, node.containerd_files, findings))


def drain_reason(node: Resolved, stream: Stream) -> str | None:
    """Running pods survive most restarts of containerd. They do not survive these."""
    runtime = node.enrolment["installed"]["containerd"] or node.enrolment.get("running", {}).get("containerd")
    if runtime and runtime.split(".")[0] != str(node.spec.settings.containerd_version.major):
        return f"containerd goes from {runtime} to {node.spec.settings.containerd_version}"
    driver = node.enrolment.get("systemd_cgroup")
    return "the cgroup driver changes" if driver is not None and driver != uses_systemd_cgroup(stream) else None
