"""Refreshes the catalogue from the download sites: the newest releases, and the checksums of their files.

Ends of life and pairings are written by hand, from the projects' pages of releases.
"""

import io
import itertools
import json
from datetime import date

from ansible_collections.baremetal.kube.plugins.module_utils.binaries.download import Downloader
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.versions import parse_version
from ansible_collections.baremetal.kube.plugins.plugin_utils import catalogue
from ansible_collections.baremetal.kube.plugins.plugin_utils.render.artifacts import artifacts
from ansible_collections.baremetal.kube.plugins.plugin_utils.settings.structures import ARCHITECTURES
from ansible_collections.baremetal.kube.plugins.plugin_utils.settings.variables import Settings

_TIMEOUT = 60


def refreshed(data, settings, today):
    """`settings` has the base URLs. A checksum that is pinned never changes."""
    data = json.loads(json.dumps(data))
    for series, row in data["kubernetes"].items():
        if row["ends"] < str(today):
            continue
        text = io.BytesIO()
        Downloader(_TIMEOUT, {}).save(f"{settings.kubernetes_url}/stable-{series}.txt", text)
        newest, runtime = parse_version(text.getvalue().decode()), data["containerd"][row["default_containerd"]]
        row["newest"] = str(newest)
        chosen = {"containerd": runtime["newest"], "runc": runtime["runc"], "cni_plugins": data["cni_plugins"]}
        given = {f"{name}_version": parse_version(version) for name, version in chosen.items()}
        for patch, architecture, static in itertools.product(
            range(newest.patch + 1), ARCHITECTURES.values(), (False, True)
        ):
            own = settings.with_defaults({**given, "containerd_static": static})
            for artifact in artifacts(own, newest._replace(patch=patch), architecture):
                pins, path = data["checksums"].setdefault(artifact.name, {}), _below_base(artifact)
                if path not in pins:
                    pins[path] = artifact.downloader(_TIMEOUT, {}).published_checksum(
                        artifact.checksum_url, artifact.file_name
                    )
    return data


def _below_base(artifact):
    return f"v{artifact.version}/{artifact.url.rpartition(f'/v{artifact.version}/')[2]}"


if __name__ == "__main__":
    try:
        found = refreshed(json.loads(catalogue.PATH.read_bytes()), Settings(), date.today())
    except KubeError as error:
        raise SystemExit(str(error)) from None
    catalogue.PATH.write_text(json.dumps(found, indent=2) + "\n")
