"""Fills node_binaries' options from the NodeSpec, and copies from a bundle what the host lacks."""

from __future__ import annotations

from ..module_utils.transport import pack
from ..plugin_utils.action import Result
from ..plugin_utils.bundle.delivery import BundleAction
from ..plugin_utils.render.artifacts import artifacts
from ..plugin_utils.render.host import proxy_environment


class ActionModule(BundleAction):
    def act(self) -> Result:
        spec = self.node.spec
        options = {
            "artifacts": pack([vars(item) for item in artifacts(self.settings, spec.version, spec.architecture)]),
            "proxy": pack(proxy_environment(spec)),
            "timeout": self.settings.download_timeout,
        }
        if self.settings.bundle_path:
            return self.deliver("node_binaries", self.bundled_programs(), **options)
        return self.module("node_binaries", **options)
