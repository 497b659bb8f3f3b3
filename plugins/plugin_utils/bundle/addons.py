"""What a bundle carries for the add-ons: the charts that helm would download, and the images of all their pods."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from ...module_utils.errors import KubeError
from .. import helm
from ..documents import yaml_text
from ..helm import Release
from ..spec import NodeSpec
from . import charts, reference
from .order import Order


@contextlib.contextmanager
def added(
    order: Order, objects: Sequence[Any], releases: Sequence[Release], spec: NodeSpec, path: str
) -> Iterator[None]:
    """The files of the order's charts last as long as the block."""
    names, timeout = set(_images(objects)), spec.settings.download_timeout
    with contextlib.ExitStack() as stack:
        for release in releases:
            try:
                chart = stack.enter_context(charts.chart_of(release, path if _holds(path, release) else None, timeout))
                names.update(_images(yaml_text.parse_all(helm.rendered(release, chart, str(spec.version), timeout))))
            except KubeError as error:
                raise KubeError(f"The release {release.title}: {error}") from None
            if not release.is_local:
                order.charts[charts.key(release)] = chart
        images = sorted(map(reference.normalised, names))
        order.extra_images = sorted({*order.extra_images, *images})
        for key in ((name, architecture) for name in images for architecture in order.architectures):
            order.images.setdefault(key, spec)
        yield


def _holds(path: str, release: Release) -> bool:
    with contextlib.suppress(KubeError):
        return bool(charts.bundled(release, path))
    return False


def _images(value: Any) -> Iterator[str]:
    """Those of the containers in any kind of object."""
    if isinstance(value, list):
        for item in value:
            yield from _images(item)
    if not isinstance(value, dict):
        return
    for key, item in value.items():
        if key in ("containers", "initContainers") and isinstance(item, list):
            yield from (each["image"] for each in item if isinstance(each, dict) and isinstance(each.get("image"), str))
        else:
            yield from _images(item)
