"""The options of the step that installs binaries."""

from __future__ import annotations

from ...module_utils.transport import pack
from ..action import Action, Options
from ..render import host as host_needs
from ..render.artifacts import artifacts


def options(action: Action) -> Options:
    spec = action.node.spec
    return {
        "artifacts": pack([vars(item) for item in artifacts(action.settings, spec.version, spec.architecture)]),
        "proxy": pack(host_needs.proxy_environment(spec)),
        "timeout": action.settings.download_timeout,
    }
