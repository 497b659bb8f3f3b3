"""The keys with which this host's API server reads Secrets. It writes with the first.

Every key that was ever in the ring also stays in a directory of its own, since older snapshots of etcd need it.
"""

from __future__ import annotations

import base64
import json
import os
import re
import secrets
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from .. import paths
from ..errors import KubeError
from ..model.observed import RingFacts
from ..system.files import read_text, write_text

# In place of a key: no encryption.
PLAIN = "identity"
# While this exists, the API server may run with an earlier ring. After a boot it cannot.
PENDING = "/run/baremetal-kube-keys.pending"
_NAME = re.compile(r"key-(\d+)-[0-9a-f]+")


@dataclass(frozen=True)
class Key:
    name: str
    secret: str = field(default="", repr=False)


@dataclass(frozen=True)
class Seed:
    """How a control plane that enrols gets its ring: another's, a wide one for restored data, or else a new one."""

    keys: list[Key] | None
    is_widened: bool


def age(name: str) -> int:
    """A newer key has a higher number."""
    return int(match[1]) if (match := _NAME.fullmatch(name)) else 0


def _directory() -> str:
    return f"{paths.STATE_DIR}/encryption-keys"


def _known() -> list[str]:
    return sorted(filter(_NAME.fullmatch, os.listdir(_directory()) if os.path.isdir(_directory()) else ()))


def load() -> list[Key] | None:
    text = read_text(paths.ENCRYPTION_CONFIG)
    return None if text is None else parse(text)


def parse(text: str) -> list[Key]:
    try:
        (resource,) = json.loads(text)["resources"]
        keys = [
            key
            for provider in resource["providers"]
            for key in ([Key(PLAIN)] if PLAIN in provider else (Key(**key) for key in provider["secretbox"]["keys"]))
        ]
        if keys and json.loads(_text(keys)) == json.loads(text):
            return keys
    except (ValueError, KeyError, TypeError):
        pass
    raise KubeError(f"{paths.ENCRYPTION_CONFIG} is not as the collection writes it.")


def _text(keys: Sequence[Key]) -> str:
    providers: list[object] = [
        {PLAIN: {}} if is_plain else {"secretbox": {"keys": list(map(vars, group))}}
        for is_plain, group in groupby(keys, lambda key: key.name == PLAIN)
    ]
    resources = [{"resources": ["secrets"], "providers": providers}]
    document = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": resources}
    return json.dumps(document, indent=2) + "\n"


def archive(more: Iterable[Key] = ()) -> None:
    try:
        present = load() or []
    except KubeError:
        present = []
        write_text(f"{_directory()}/edited-{int(time.time())}", read_text(paths.ENCRYPTION_CONFIG) or "", 0o600, 0o700)
    for key in (*present, *more):
        if key.name != PLAIN and not os.path.exists(path := f"{_directory()}/{key.name}"):
            write_text(path, key.secret, 0o600, 0o700)


def save(keys: Sequence[Key]) -> None:
    archive(keys)
    write_text(paths.ENCRYPTION_CONFIG, _text(keys), 0o600)


def new_key() -> Key:
    """It is the newest even if the clock was set back."""
    earlier = [*_known(), *(key.name for key in load() or ())]
    number = max([int(time.time()), *(age(name) + 1 for name in earlier)])
    return Key(f"key-{number}-{secrets.token_hex(4)}", base64.b64encode(secrets.token_bytes(32)).decode())


def widened(facts: RingFacts) -> list[str]:
    """Return a ring that reads whatever this host's clusters have ever written."""
    return list(dict.fromkeys([*facts.get("names", ()), PLAIN, *facts.get("known", ())]))


def seed(asked: Seed) -> None:
    if asked.keys is not None:
        if not asked.keys:
            raise KubeError(f"The control plane that this one joins has no {paths.ENCRYPTION_CONFIG}. Run it too.")
        save(asked.keys)
    elif asked.is_widened:
        archive()
        save([Key(name, read_text(f"{_directory()}/{name}") or "") for name in widened(observe())])
    else:
        save(load() or [new_key()])


def begin_plain() -> None:
    """For a live API server that is to get the flag. Keys come once all API servers have it."""
    if not os.path.exists(paths.ENCRYPTION_CONFIG):
        save([Key(PLAIN)])


def observe() -> RingFacts:
    found: RingFacts = {"known": _known(), "is_pending": os.path.exists(PENDING)}
    try:
        keys = load()
    except KubeError as error:
        return {**found, "error": str(error)}
    return {**found, "names": [key.name for key in keys]} if keys else found
