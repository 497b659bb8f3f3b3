"""Table tests: each row has a name."""

import pytest


def rows(names, table):
    return pytest.mark.parametrize(names, table.values(), ids=list(table))


def assert_only(found, phrase):
    """There is one message, which holds the phrase; or with no phrase, there is none."""
    messages = list(found)
    assert len(messages) == (phrase is not None), messages
    assert all(phrase in message for message in messages), messages
