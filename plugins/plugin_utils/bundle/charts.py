"""Finds a release's chart: on the controller, in a bundle, or at its repository."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator

from ansible import constants

from ...module_utils.errors import KubeError
from .. import helm
from ..helm import Release
from .order import ProgramKey
from .reader import Reader


def key(release: Release) -> ProgramKey:
    """A bundle lists it among its programs, for no architecture."""
    return ProgramKey(f"chart of {release.title}", str(release.version), "any", release.chart_name)


def bundled(release: Release, bundle: str) -> str | None:
    """Return the path in a bundle at which it holds this chart intact."""
    reader = Reader(bundle)
    found = [
        item
        for item in reader.manifest().programs
        if (item.name, item.version, item.architecture, item.file) == key(release)
    ]
    return found[0].path if found and not reader.damage(found) else None


@contextlib.contextmanager
def chart_of(release: Release, bundle: str | None, timeout: float) -> Iterator[str]:
    """Yield its path. With a bundle, nothing is downloaded."""
    if release.is_local:
        yield release.chart
        return
    with tempfile.TemporaryDirectory(dir=constants.DEFAULT_LOCAL_TMP) as directory:
        if not bundle:
            helm.pull(release, directory, timeout)
        elif entry := bundled(release, bundle):
            with Reader(bundle).open(entry) as source, open(f"{directory}/chart.tgz", "wb") as target:
                shutil.copyfileobj(source, target)
        else:
            raise KubeError(
                f"The bundle {bundle} lacks {release.chart_name} {release.version}. Run baremetal.kube.bundle."
            )
        yield os.path.join(directory, *os.listdir(directory))
