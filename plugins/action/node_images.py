"""Chooses a node's images from its bundle, and copies those that it lacks."""

from __future__ import annotations

from ..module_utils import versions
from ..plugin_utils.action import Result
from ..plugin_utils.bundle.delivery import BundleAction


class ActionModule(BundleAction):
    def act(self) -> Result:
        images, settings = self.bundled_images(), self.settings
        return self.deliver(
            "node_images",
            images,
            images={image.name: image.id for image in images},
            architecture=self.needs.architecture,
            snapshotter=self.needs.snapshotter,
            local=versions.containerd(settings.containerd_version).imports_through_transfer,
            timeout=settings.service_timeout,
            import_timeout=settings.download_timeout,
        )
