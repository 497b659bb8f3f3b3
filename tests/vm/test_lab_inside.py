"""The lab itself runs in the guest, as on a user's machine: on cgroup v2 alone. The tests build on each other."""

import json
import os
import re
import shlex

import pytest
from labkit import cache, cgroups, downloads, images, paths, programs, rootfs, vm
from labkit.shell import call
from support.toolchains import WORKSTATION

CHECKOUT = "/root/collections/ansible_collections/baremetal/kube"
LAB = f"/sys/fs/cgroup/{cgroups.NAME}"
# Emulation is many times slower than a processor.
PATIENCE = {
    "ansible_ssh_timeout": 60,
    **dict.fromkeys(("kube_service_timeout", "kube_join_timeout", "kube_control_plane_timeout"), 900),
    "kube_ready_timeout": 900,
}


@pytest.fixture(scope="module")
def guest(lab):
    """It has the checkout, a controller, and the part of the cache that a lab needs, since it can download nothing."""
    lab.hosts(0, 0)
    fetched = [programs.kubernetes(), programs.helm(), programs.registry(), images.storage(), rootfs.root()]
    copies = [*fetched, *downloads.releases().values(), *WORKSTATION.fetch()]
    guest = vm.Guest("w1", processors=2, memory_mib=4096, copies=copies)
    try:
        guest.add()
        files = call("git", "-C", paths.CHECKOUT, "ls-files", "--cached", "--others", "--exclude-standard").stdout
        unpack = shlex.join(map(os.fspath, [*guest.inside(), f"mkdir -p {CHECKOUT}; tar --extract -C {CHECKOUT}"]))
        call("sh", "-c", f"tar --create --files-from=- | {unpack}", input=files, cwd=paths.CHECKOUT)
        guest.sh(f"ln -s {WORKSTATION.fetch()[0]} {CHECKOUT}/.venv")
        yield guest
    finally:
        guest.delete()


def as_user(guest, command, **options):
    settings = f"XDG_CACHE_HOME={cache.root().parent} ANSIBLE_COLLECTIONS_PATH=/root/collections PYTHONPATH=tests/lab"
    return guest.sh(f"cd {CHECKOUT}; export {settings}; {command}", **options)


def labctl(guest, *arguments, **options):
    return as_user(guest, shlex.join(["tests/lab/labctl", *arguments]), **options)


def test_the_machine_is_told_which_modules_to_load_and_is_then_fit(guest):
    assert guest.sh("stat -f -c %T /sys/fs/cgroup; grep -c cgroup /proc/mounts") == "cgroup2fs\n1\n"
    said = as_user(guest, "python3 -m labkit.fitness 2>&1", check=False)
    (remedy,) = re.findall(r"Run `(modprobe .*br_netfilter.*)`", said)
    guest.sh(remedy)
    assert as_user(guest, "python3 -m labkit.fitness 2>&1") == ""


def test_a_host_boots_within_limits_that_it_cannot_see(guest):
    labctl(guest, "up", "--control-planes=1", "--workers=0")
    tasks, memory = map(int, guest.sh(f"cat {LAB}/pids.max {LAB}/memory.max").split())
    assert tasks == cgroups.MAX_TASKS
    assert 2 << 30 < memory <= 3 << 30
    seen = labctl(guest, "exec", "cp1", "sh", "-c", "cd /sys/fs/cgroup; stat -f -c %T .; cat pids.max memory.max")
    assert seen.split() == ["cgroup2fs", "max", "max"]
    # The null device is allowed, and the guest's serial port is not.
    making = "mknod /dev/nothing c 1 3 && mknod /dev/serial c 4 64 2>&1 || true"
    assert "/dev/serial: Operation not permitted" in labctl(guest, "exec", "cp1", "sh", "-c", making)


def test_the_control_plane_gets_ready(guest):
    bootstrap = ("ansible-playbook", "baremetal.kube.bootstrap", "--extra-vars", json.dumps(PATIENCE))
    labctl(guest, "run", *bootstrap, timeout=3000)
    node = json.loads(labctl(guest, "run", "kubectl", "get", "node", "cp1", "--output=json"))
    assert {each["type"]: each["status"] for each in node["status"]["conditions"]}["Ready"] == "True"
    pods = guest.sh("cat /proc/$(pgrep --exact kube-apiserver)/cgroup")
    assert pods.startswith(f"0::/{cgroups.NAME}/cp1/kubepods.slice/")


def test_down_finds_the_machine_unchanged_and_leaves_nothing(guest):
    labctl(guest, "down")
    left = f"ls -d {LAB} {paths.STATE} 2> /dev/null; pgrep -l 'kube|containerd|etcd'; echo end"
    assert guest.sh(f"set +e; {left}") == "end\n"
