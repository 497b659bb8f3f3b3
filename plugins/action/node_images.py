"""Chooses a node's images from its bundle, and copies those that it lacks."""

from __future__ import annotations

from ..plugin_utils import steps
from ..plugin_utils.action import Result
from ..plugin_utils.bundle.delivery import BundleAction


class ActionModule(BundleAction):
    def act(self) -> Result:
        return self.deliver("node_images", self.bundled_images(), **steps.images(self))
