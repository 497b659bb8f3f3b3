"""Makes a bundle match an order, fetching only what it does not hold intact."""

from __future__ import annotations

import os
import platform
import shutil
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from ...module_utils.binaries.download import sha256_of
from ...module_utils.binaries.install import download
from ...module_utils.errors import KubeError
from ...module_utils.findings import Findings
from ...module_utils.system.changes import Changes
from ...module_utils.unknown import UNKNOWN
from ..render.artifacts import artifacts
from ..render.host import proxy_environment
from ..settings.structures import ARCHITECTURES
from ..spec import NodeSpec
from . import kubeadm_images, oci, writer
from .kubeadm_images import Configuration
from .manifest import Image, ImageList, Manifest, Program
from .order import Order, ProgramKey
from .reader import Reader
from .writer import Writer

T = TypeVar("T")

_THREADS = 4


def build(path: str, order: Order, scratch: str, changes: Changes) -> None:
    """`scratch` is a directory from which programs may be run, as the bundle's own disk may not allow."""
    real_path = os.path.realpath(path)
    old = writer.present(real_path) or Manifest()
    damaged = Reader(real_path).damage(old.entries)
    contents = _Contents(order, old, set(damaged))
    steps = contents.steps()
    if not steps and contents.manifest() == old:
        return
    for fault in damaged.values():
        changes.warn(f"{path}: {fault}")
    if not changes.check_mode:
        with writer.writing(real_path) as output:
            contents.fetch(output, scratch)
            output.commit(contents.manifest(), old)
    for step in steps:
        changes.do(step, None)
    changes.do("write the manifest", None, path)


class _Contents:
    def __init__(self, order: Order, old: Manifest, damaged: set[str]) -> None:
        self._order = order
        self._lists = list(old.kubeadm)
        self._images = {(item.name, item.architecture): item for item in old.images if item.path not in damaged}
        self._programs: dict[ProgramKey, Program] = {}
        for item in old.programs:
            key = ProgramKey(item.name, item.version, item.architecture, item.file)
            is_wanted = key in order.programs and order.programs[key][0].sha256 in (None, item.sha256)
            if (is_wanted or key in order.charts) and item.path not in damaged:
                self._programs[key] = item

    def steps(self) -> list[str]:
        return [
            *(f"download {key.name} {key.version} for {key.architecture}" for key in self._lacking_programs()),
            *(
                f"pull kubeadm's images ({UNKNOWN}) for {kubeadm_images.described(fields)}"
                for fields, _ in self._order.clusters
                if not self._list_for(fields)
            ),
            *(f"pull {name} for {architecture}" for name, architecture in self._lacking_images()),
        ]

    def fetch(self, output: Writer, scratch: str) -> None:
        _for_all(lambda key: self._download(key, output), self._lacking_programs())
        for fields, spec in self._order.clusters:
            if not self._list_for(fields):
                self._lists.append(ImageList(fields, self._ask_kubeadm(fields, spec, output, scratch)))
        _for_all(lambda key: self._pull(*key, output), self._lacking_images())

    def manifest(self) -> Manifest:
        return Manifest(
            programs=[self._programs[key] for key in sorted({*self._order.programs, *self._order.charts})],
            images=[self._images[key] for key in sorted(self._wanted_images())],
            kubeadm=[known for fields, _ in self._order.clusters if (known := self._list_for(fields))],
            extra_images=self._order.extra_images,
            packages=self._order.packages,
        )

    def _list_for(self, fields: Configuration) -> ImageList | None:
        return next((known for known in self._lists if known.configuration == fields), None)

    def _lacking_programs(self) -> list[ProgramKey]:
        return sorted({*self._order.programs, *self._order.charts} - self._programs.keys())

    def _wanted_images(self) -> dict[tuple[str, str], NodeSpec]:
        listed = {
            (name, architecture): spec
            for fields, spec in self._order.clusters
            if (known := self._list_for(fields))
            for name in known.images
            for architecture in self._order.architectures
        }
        return listed | self._order.images

    def _lacking_images(self) -> list[tuple[str, str]]:
        return sorted(self._wanted_images().keys() - self._images.keys())

    def _download(self, key: ProgramKey, output: Writer) -> None:
        with output.new_file() as file:
            if key in self._order.charts:
                with open(self._order.charts[key], "rb") as chart:
                    shutil.copyfileobj(chart, file)
                file.seek(0)
                sha256, label = sha256_of(file), f"{key.file}-{key.version}.tgz"
            else:
                artifact, spec = self._order.programs[key]
                sha256 = download(artifact, file, spec.settings.download_timeout, proxy_environment(spec))
                label = key.file if key.version in key.file else f"{key.name}-{key.version}"
            path = output.keep(file, f"programs/{key.architecture}", label, sha256)
            size = file.seek(0, os.SEEK_END)
        self._programs[key] = Program(key.name, key.architecture, path, size, sha256, key.version, key.file)

    def _pull(self, name: str, architecture: str, output: Writer) -> None:
        spec = self._wanted_images()[name, architecture]
        with output.new_file() as file:
            identifier = oci.pull(name, architecture, spec.settings, proxy_environment(spec), file, output.staging)
            file.seek(0)
            sha256, size = sha256_of(file), file.tell()
            path = output.keep(file, f"images/{architecture}", f"{name.rpartition('/')[2]}.tar", sha256)
        self._images[name, architecture] = Image(name, architecture, path, size, sha256, identifier)

    def _ask_kubeadm(self, fields: Configuration, spec: NodeSpec, output: Writer, scratch: str) -> list[str]:
        """Use the bundle's kubeadm if the controller can run it, else the same version for the controller."""
        architecture = ARCHITECTURES.get(platform.machine())
        if platform.system() != "Linux" or not architecture:
            raise KubeError("A bundle is built on Linux for amd64 or arm64, because kubeadm must list its images.")
        artifact = next(item for item in artifacts(spec.settings, spec.version, architecture) if item.name == "kubeadm")
        held = self._programs.get(ProgramKey(artifact.name, artifact.version, architecture, artifact.file_name))
        with tempfile.TemporaryDirectory(dir=scratch) as directory:
            with open(kubeadm := os.path.join(directory, "kubeadm"), "w+b") as file:
                if held:
                    with output.open(held.path) as source:
                        shutil.copyfileobj(source, file)
                else:
                    download(artifact, file, spec.settings.download_timeout, proxy_environment(spec))
            os.chmod(kubeadm, 0o700)
            return kubeadm_images.listed(kubeadm, fields)


def _for_all(action: Callable[[T], None], items: Iterable[T]) -> None:
    findings = Findings()

    def attempt(item: T) -> None:
        with findings.about():
            action(item)

    with ThreadPoolExecutor(_THREADS) as pool:
        list(pool.map(attempt, items))
    findings.problems.sort()
    findings.stop_if_any("The bundle's build")
