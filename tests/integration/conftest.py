"""Tests in this directory run real programs on this machine, on loopback or in namespaces of their own."""

import itertools

import pytest

_numbers = itertools.count(1)


@pytest.fixture(scope="session")
def apiserver(tmp_path_factory):
    """One API server for all tests, which keep apart by the names of their objects."""
    # A conftest is loaded before pytest-ansible installs the loader that must import the collection.
    from support.apiserver import ApiServer

    with ApiServer(tmp_path_factory.mktemp("apiserver")) as server:
        yield server


@pytest.fixture
def node_name():
    """A name that no Node has yet."""
    return f"node-{next(_numbers)}"
