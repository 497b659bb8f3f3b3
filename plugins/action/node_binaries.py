"""Fills node_binaries' options from the NodeSpec, and copies from a bundle what the host lacks."""

from __future__ import annotations

from ..plugin_utils.action import Result
from ..plugin_utils.bundle.delivery import BundleAction
from ..plugin_utils.steps import binaries as binaries_step


class ActionModule(BundleAction):
    def act(self) -> Result:
        if self.settings.bundle_path:
            return self.deliver("node_binaries", self.bundled_programs(), **binaries_step.options(self))
        return self.module("node_binaries", **binaries_step.options(self))
