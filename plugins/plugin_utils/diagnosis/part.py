"""Makes what a host or the API gave fit for the archive."""

from __future__ import annotations

import base64
import json
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from ...module_utils.diagnosis.host import Collected
from ...module_utils.diagnosis.masking import Masker
from ...module_utils.diagnosis.sifting import Sifter
from ...module_utils.errors import KubeError
from ..documents import toml_text, yaml_text
from ..documents.values import as_json
from . import archive, inventory


@dataclass(frozen=True)
class Summary:
    """A part's entry in the manifest. `error` says why there is nothing of it."""

    error: str | None = None
    # The size of each, in bytes.
    members: dict[str, int] = field(default_factory=dict)
    missing: dict[str, str] = field(default_factory=dict)
    cut: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Part:
    summary: Summary
    texts: dict[str, str]
    # What its configuration held, which the audit may quote.
    secrets: list[str]


def of(collected: Collected, secrets: Iterable[str]) -> Part:
    sifter, texts, missing = Sifter(inventory.parsed), dict(collected.texts), dict(collected.missing)
    for name, text in collected.documents.items():
        try:
            documents = [toml_text.load(text)] if name.endswith(".toml") else yaml_text.load_all(text)
        except KubeError as error:
            sifter.sift(text)
            missing[name] = f"Its secrets cannot be told from the rest. {error}"
        else:
            texts[f"{name.removesuffix('.yaml')}.yaml"] = yaml_text.dump_all(sifter.sift(as_json(documents)))
    masker = Masker([*secrets, *sifter.secrets])
    texts = {_named(name): masker.all(text) for name, text in sorted(texts.items())}
    sizes = {name: len(text.encode(errors="replace")) for name, text in texts.items()}
    summary = Summary(None, sizes, missing, sorted(map(_named, collected.cut)))
    return Part(summary, texts, sorted(sifter.secrets))


def _named(name: str) -> str:
    return archive.safe_name(*name.split("/"))


def masked(value: Any, mask: Callable[[str], str]) -> Any:
    """Return plain data with each of its texts masked."""
    if isinstance(value, dict):
        return {key: masked(item, mask) for key, item in value.items()}
    if isinstance(value, list):
        return [masked(item, mask) for item in value]
    return mask(value) if isinstance(value, str) else value


def pack(texts: dict[str, str]) -> str:
    return base64.b64encode(zlib.compress(json.dumps(texts).encode(), 1)).decode()


def unpack(packed: str) -> dict[str, str]:
    return dict(json.loads(zlib.decompress(base64.b64decode(packed))))
