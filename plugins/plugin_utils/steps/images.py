"""The options of the step that imports a bundle's images."""

from __future__ import annotations

from ...module_utils import versions
from ..action import Options
from ..bundle.delivery import BundleAction


def options(action: BundleAction) -> Options:
    settings = action.settings
    return {
        "images": {image.name: image.id for image in action.bundled_images()},
        "architecture": action.needs.architecture,
        "snapshotter": action.needs.snapshotter,
        "local": versions.containerd(settings.containerd_version).imports_through_transfer,
        "timeout": settings.service_timeout,
        "import_timeout": settings.download_timeout,
    }
