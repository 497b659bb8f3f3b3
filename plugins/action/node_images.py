"""Chooses a node's images from its bundle, and copies those that it lacks."""

from __future__ import annotations

from ..plugin_utils.action import Result
from ..plugin_utils.bundle.delivery import BundleAction
from ..plugin_utils.steps import images as images_step


class ActionModule(BundleAction):
    def act(self) -> Result:
        return self.deliver("node_images", self.bundled_images(), **images_step.options(self))
