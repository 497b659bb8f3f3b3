"""Tests in this directory run on lab hosts. See docs/lab.md."""

import contextlib
import os
from unittest import mock

import pytest
from labkit import fabric
from labkit.lab import Lab
from labkit.paths import CHECKOUT
from support.clusters import Clusters

CALLBACKS = CHECKOUT / "tests/support/lab_callbacks"
# The first mostly waits for kubeadm, and `make test` runs the tests that need no lab meanwhile.
# The second bootstraps the cluster that others then boot.
FIRST = ("test_control_plane.py", "test_bootstrap.py")
# Each leaves its cluster to the next, and the last spoils it.
LAST = ("test_maintenance.py", "test_drains.py", "test_diagnose.py")


def pytest_configure(config):
    config.addinivalue_line("markers", "shares_cluster: if the test passes, the next may have its cluster as it is")


def pytest_collection_modifyitems(items):
    places = {name: place for place, name in enumerate([*FIRST, None, *LAST])}
    items.sort(key=lambda item: places.get(item.path.name, places[None]))


def pytest_collection_finish(session):
    """Fetch the toolchains that tests take as a parameter now, as no package source is in reach from the lab."""
    for item in [] if session.config.option.collectonly else session.items:
        if toolchain := hasattr(item, "callspec") and item.callspec.params.get("toolchain"):
            toolchain.fetch()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    result = yield  # This raises if the test failed.
    if item.get_closest_marker("shares_cluster"):
        item.funcargs["clusters"].give_back()
    return result


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    """A lab with no hosts yet, in which this process is the controller. Call `lab.hosts()` for some.

    With LAB_KEEP=1, a lab that is up is used as it is, and the lab is left up.
    """
    lab = Lab()
    keep = os.environ.get("LAB_KEEP") == "1"
    with contextlib.ExitStack() as undo:
        if not (keep and lab.is_up()):
            lab.up(control_planes=0, workers=0)
        if not keep:
            undo.callback(lab.down)
        undo.enter_context(fabric.entered())
        sharing = {"ANSIBLE_CALLBACK_PLUGINS": str(CALLBACKS), "PACKED_MODULES": str(tmp_path_factory.mktemp("packed"))}
        undo.enter_context(mock.patch.dict(os.environ, lab.env() | sharing, clear=True))
        yield lab


@pytest.fixture(scope="session")
def all_clusters(lab):
    clusters = Clusters(lab)
    yield clusters
    clusters.discard()


@pytest.fixture(scope="module")
def clusters(all_clusters, request):
    """The store of clusters. Those whose recipes are in a test file are deleted after it."""
    yield all_clusters
    all_clusters.discard(request.module.__name__)
