"""What the tasks of one run hand to each other, as typed values.

A registered result would be printed by `-v`, and is lost with a host that fails. These are files in the run's own
temporary directory, which ansible-playbook removes when it ends. They are sealed with a key that is drawn when it first
loads one of our actions. Its forks inherit that key, and it is stored nowhere.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import secrets
import shutil
from collections.abc import Callable, Iterator, Mapping
from typing import Generic, TypeVar

from ansible import constants

from ..module_utils import transport
from ..module_utils.errors import KubeError

KEY = secrets.token_hex(32)
# In place of a host, for what concerns the whole run.
RUN = ""

T = TypeVar("T")


def _directory(host: str) -> str:
    return os.path.join(constants.DEFAULT_LOCAL_TMP, "baremetal-kube", hashlib.sha256(host.encode()).hexdigest())


def _new_path(host: str, name: str) -> str:
    os.makedirs(_directory(host), exist_ok=True)
    return os.path.join(_directory(host), name)


def clear(host: str) -> None:
    shutil.rmtree(_directory(host), ignore_errors=True)


def first_to_claim(name: str, host: str) -> str:
    """Return the first host of the run that has asked this for a name."""
    path = _new_path(RUN, name)
    with contextlib.suppress(FileExistsError):
        os.symlink(host, path)
    return os.readlink(path)


class Slot(Generic[T]):
    """A place for values of one type: one for the run, and one for each host."""

    def __init__(self, name: str) -> None:
        self._name = name

    def add(self, value: T, host: str = RUN) -> None:
        # One write, so that the lines of hosts that end together do not mix.
        with open(_new_path(host, self._name), "ab", buffering=0) as stream:
            stream.write(f"{transport.seal(value, KEY)}\n".encode())

    def _lines(self, host: str) -> list[str]:
        try:
            with open(os.path.join(_directory(host), self._name), encoding="ascii") as stream:
                return stream.readlines()
        except FileNotFoundError:
            return []

    def all(self, host: str = RUN) -> list[T]:
        return [transport.unseal(line, KEY) for line in self._lines(host)]

    def find(self, host: str = RUN) -> T | None:
        """Return the latest value."""
        lines = self._lines(host)
        return transport.unseal(lines[-1], KEY) if lines else None

    def get(self, host: str = RUN) -> T:
        found = self.find(host)
        if found is None:
            raise KubeError("This action is internal. Use the roles of baremetal.kube, which plan first.")
        return found


class OnDemand(Mapping[str, T]):
    """A mapping that grows with the cluster, and that the plan of most hosts never looks at."""

    def __init__(self, load: Callable[[], Mapping[str, T]]) -> None:
        self._load = functools.cache(load)

    def __getitem__(self, key: str) -> T:
        return self._load()[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._load())

    def __len__(self) -> int:
        return len(self._load())
