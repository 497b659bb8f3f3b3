"""Tests in this directory run on lab hosts. See docs/lab.md."""

import contextlib
import os
from unittest import mock

import pytest
from labkit import fabric
from labkit.lab import Lab
from labkit.paths import CHECKOUT

CALLBACKS = CHECKOUT / "tests/support/lab_callbacks"


def pytest_collection_modifyitems(items):
    # pytest-ansible makes the scenarios' parameters, so they cannot be marked where they stand.
    for item in items:
        if item.path.name == "test_molecule.py" and item.name.endswith(
            ("-bootstrap]", "-bundle]", "-join]", "-reset]")
        ):
            item.add_marker(pytest.mark.extended)
    # This file mostly waits for kubeadm, and `make test` runs the tests that need no lab meanwhile.
    items.sort(key=lambda item: item.path.name != "test_control_plane.py")


def pytest_collection_finish(session):
    """Fetch the toolchains that tests take as a parameter now, as no package source is in reach from the lab."""
    for item in [] if session.config.option.collectonly else session.items:
        if toolchain := hasattr(item, "callspec") and item.callspec.params.get("toolchain"):
            toolchain.fetch()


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
