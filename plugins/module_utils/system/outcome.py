"""How each of a control plane's own jobs went last. The audit shows it."""

from __future__ import annotations

import contextlib
import json
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace

from .. import paths
from ..errors import KubeError
from ..redact import redact
from .files import read_text, write_text

FORMAT = 1
BACKUP, RENEWAL = "backup", "renewal"


@dataclass(frozen=True)
class Outcome:
    # In seconds since the epoch.
    succeeded: float | None = None
    # Of the last try, if that failed.
    error: str | None = None


def _path(job: str) -> str:
    return f"{paths.UPKEEP_DIR}/{job}.json"


def load(job: str) -> Outcome:
    """The next try writes a damaged file anew."""
    with contextlib.suppress(ValueError, KeyError, TypeError):
        found = json.loads(read_text(_path(job)) or "")
        if found["format"] != FORMAT:
            raise KubeError(f"{_path(job)} has format {found['format']}, from a newer release. Upgrade the collection.")
        return Outcome(found["succeeded"], found["error"])
    return Outcome()


def save(job: str, outcome: Outcome) -> None:
    write_text(_path(job), json.dumps({"format": FORMAT, **asdict(outcome)}) + "\n")


@contextlib.contextmanager
def noted(job: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        save(job, replace(load(job), error=redact(str(error) or repr(error))))
        raise
    save(job, Outcome(time.time()))
