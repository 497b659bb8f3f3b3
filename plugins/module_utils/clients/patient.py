"""A client for steps that have found the API server at work, and should not fail because it is busy for a moment."""

from __future__ import annotations

from ..poller import Deadline
from .client import Client, Json, Query, Unreachable, Untrusted

PATIENCE = 30


class PatientClient(Client):
    """Repeats a request that got no answer. It is for one thread.

    The server may have carried out the first try, so the caller of a write must expect 409, and that of a deletion 404.
    Only an answer renews its patience, so a server that is gone costs that time once, and not for each request.
    """

    _silence: Deadline | None = None

    def hasty(self) -> Client:
        """Return a client that asks once, for a wait that has a time limit of its own."""
        return Client(self._config)

    def _call(self, method: str, path: str, query: Query | None, timeout: float, body: Json | None = None) -> bytes:
        while True:
            earlier, self._silence = self._silence, None
            try:
                return super()._call(method, path, query, timeout, body)
            except Unreachable as error:
                self._silence = earlier or Deadline(PATIENCE)
                if isinstance(error, Untrusted) or not self._silence.remaining:
                    raise
                self._silence.pause(0.5)
