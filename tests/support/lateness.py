"""Makes a real API server seem busy."""

import contextlib
import itertools
from unittest import mock

from ansible_collections.baremetal.kube.plugins.module_utils.clients.client import ApiError, Client, Unreachable


@contextlib.contextmanager
def late_answer(number):
    """The API server handles this request, counted from 0, but its answer does not come in time."""
    call, numbers = Client._call, itertools.count()

    def answer(*arguments):
        if next(numbers) != number:
            return call(*arguments)
        with contextlib.suppress(ApiError):
            call(*arguments)
        raise Unreachable("no complete answer")

    with mock.patch.object(Client, "_call", answer):
        yield
    assert next(numbers) > number
