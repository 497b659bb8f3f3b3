"""Tests in this directory run on a virtual machine in the lab. See docs/platforms.md."""

import pytest
from cluster.conftest import lab as lab
from labkit import vm
from support.toolchains import WORKSTATION


def pytest_collection_finish(session):
    # The lab's fixture moves this process into the fabric, from where no package can be fetched.
    if not session.config.option.collectonly and any("guest" in item.fixturenames for item in session.items):
        vm.prepare()
        WORKSTATION.fetch()


@pytest.fixture(scope="module")
def guest(request, site):
    """The worker w1, booted with the test module's KERNEL_ARGUMENTS."""
    guest = vm.Guest("w1", getattr(request.module, "KERNEL_ARGUMENTS", ""))
    try:
        guest.add()
        # Emulation is many times slower than a processor.
        site.set("w1", ansible_ssh_timeout=60, kube_service_timeout=300, kube_join_timeout=600, kube_ready_timeout=600)
        yield guest
    finally:
        guest.delete()
