"""cni_conflist with the real plugins, which only ever run in a namespace that the test made."""

import contextlib
import json
import os
import shutil
import stat
import subprocess
from functools import partial

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.unknown import UNKNOWN
from labkit import programs
from support import modules

V4, V6 = "10.244.1.0/24", "fd00:10:244:1::/64"
PLUGINS = ("bridge", "host-local", "portmap", "loopback")

succeed = partial(modules.succeed, "cni_conflist")
refuse = partial(modules.refuse, "cni_conflist")


class Namespace:
    """A network of its own, with empty /run and /var/lib, for as long as its process has input to read."""

    def __init__(self, process):
        self.path = f"/proc/{process.pid}/ns/net"
        self.prefix = ["nsenter", f"--target={process.pid}", "--net", "--mount"]

    def run(self, *argv, **options):
        done = subprocess.run([*self.prefix, *argv], capture_output=True, text=True, timeout=60, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def ip(self, *commands):
        return self.run("ip", "-batch", "-", input="\n".join(commands))

    def add_uplink(self, name, mtu, *routes):
        self.ip(
            f"link add name {name} mtu {mtu} type veth peer name {name}-peer",
            f"link set dev {name} up",
            f"link set dev {name}-peer up",
            *(f"route add {route} dev {name}" for route in routes),
        )


@contextlib.contextmanager
def namespace():
    script = "mount -t tmpfs none /run && mount -t tmpfs none /var/lib && echo ready && cat"
    argv = ["unshare", "--net", "--mount", "--propagation=private", "sh", "-c", script]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n", "these tests need root"
        yield Namespace(process)


@pytest.fixture
def host():
    with namespace() as host:
        yield host


@pytest.fixture
def path(tmp_path):
    return tmp_path / "etc/net.d/10-test.conflist"


@pytest.fixture
def options(host, path):
    host.add_uplink("eth0", 1400, "0.0.0.0/0")
    return {"path": path, "pod_cidrs": [V4], "prefix": host.prefix}


@pytest.fixture
def linking(options, tmp_path):
    """Options with a multi-call binary, which hands over to the real plugin of the name it is called by."""
    multicall = tmp_path / "cni"
    multicall.write_text(f'#!/bin/sh\nexec "{programs.cni_plugins()}/${{0##*/}}"\n')
    multicall.chmod(0o755)
    return {**options, "bin_dir": tmp_path / "opt/bin", "multicall_binary": multicall}


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def add_pod(host, pod, path, bin_dir):
    """Call the chain of plugins as a runtime does, and return the last result."""
    conflist = json.loads(path.read_text())
    variables = ["CNI_COMMAND=ADD", "CNI_CONTAINERID=pod", "CNI_IFNAME=eth0", f"CNI_NETNS={pod.path}"]
    chained = {}
    for plugin in conflist["plugins"]:
        config = {**plugin, **chained, "name": conflist["name"], "cniVersion": conflist["cniVersion"]}
        argv = ["env", *variables, f"CNI_PATH={bin_dir}", bin_dir / plugin["type"]]
        chained = {"prevResult": json.loads(host.run(*argv, input=json.dumps(config)))}
    return chained["prevResult"]


NETWORKS = {
    "IPv4": ("1.3.0", [V4], ["10.244.1.2/24"]),
    "IPv6": ("1.9.1", [V6], ["fd00:10:244:1::2/64"]),
    "dual stack": ("1.9.1", [V6, V4], ["fd00:10:244:1::2/64", "10.244.1.2/24"]),
}


@pytest.mark.parametrize(("release", "cidrs", "addresses"), NETWORKS.values(), ids=list(NETWORKS))
def test_real_plugins_network_a_pod(host, path, options, release, cidrs, addresses):
    bin_dir = programs.cni_plugins(release)
    succeed(**{**options, "pod_cidrs": cidrs}, bin_dir=bin_dir, bridge="pods0")
    with namespace() as pod:
        assert [ip["address"] for ip in add_pod(host, pod, path, bin_dir)["ips"]] == addresses
        assert "mtu 1400" in pod.ip("link show dev eth0")
        for cidr in cidrs:
            family, gateway = ("-6", "fd00:10:244:1::1") if cidr == V6 else ("-4", "10.244.1.1")
            assert f"default via {gateway} " in pod.run("ip", family, "route")
            assert f" {gateway}/" in host.ip("address show dev pods0")


def test_life_of_the_file(options, path, tmp_path):
    plan = succeed(**options, check=True, diff=True)
    assert not (tmp_path / "etc").exists()

    strict_umask = [*options["prefix"], "sh", "-c", 'umask 077; exec "$@"', "-"]
    first = succeed(**{**options, "prefix": strict_umask}, diff=True)
    assert (first["changed"], first["paths"], first["diff"]) == (True, plan["paths"], plan["diff"])
    assert path.read_text() == plan["diff"][0]["after"] == json.dumps(first["conflist"], indent=2) + "\n"
    assert [mode(path), mode(path.parent), mode(path.parent.parent)] == [0o644, 0o755, 0o755]
    assert os.listdir(path.parent) == [path.name]

    path.write_text(json.dumps(first["conflist"], sort_keys=True))
    before = modules.snapshot(tmp_path)
    assert not succeed(**options)["changed"]
    assert succeed(path=path, state="absent", check=True)["changed"]
    assert modules.snapshot(tmp_path) == before

    inode = path.stat().st_ino
    assert succeed(**options, ip_masq=True, mode="0600")["conflist"]["plugins"][0]["ipMasq"] is True
    assert (mode(path), path.stat().st_ino != inode) == (0o600, True)

    assert [succeed(path=path, state="absent")["changed"] for _ in range(2)] == [True, False]
    assert os.listdir(path.parent) == []


def test_mtu(host, path):
    def mtu(cidrs, **options):
        result = succeed(path=path, pod_cidrs=cidrs, prefix=host.prefix, check=True, **options)
        return result["conflist"]["plugins"][0]["mtu"], len(result["warnings"])

    assert mtu([V4]) == (1500, 1)
    host.add_uplink("backup", 1160, "0.0.0.0/0 metric 200")
    assert "1160, the MTU of the uplink, is out of range" in refuse(path=path, pod_cidrs=[V6], prefix=host.prefix)
    host.add_uplink("main", 9000, "0.0.0.0/0 metric 100")
    host.add_uplink("six", 1480, "::/0")
    assert mtu([V4]) == (9000, 0)
    assert mtu([V4, V6]) == (1480, 0)
    assert mtu([V4], interface="backup") == (1160, 0)
    assert mtu([V4], interface="backup", mtu=1300) == (1300, 0)


def test_all_problems_are_reported_before_any_change(linking, tmp_path):
    before = modules.snapshot(tmp_path)
    bad = {"path": tmp_path / "10.conf", "pod_cidrs": ["10.244.1.0/33"], "name": "a b", "bridge": "b" * 16}
    lines = refuse(**{**linking, **bad}, interface="eth9", mode=644).splitlines()
    assert lines[0] == "cni_conflist has 6 problems. Nothing was changed."
    assert {line[2:].partition(":")[0] for line in lines[1:]} == {*bad, "interface", "mode"}
    assert modules.snapshot(tmp_path) == before


def test_unknown_subnets_are_for_check_mode_only(options):
    succeed(**options)
    options["pod_cidrs"] = [UNKNOWN]
    plan = succeed(**options, check=True, diff=True)
    assert plan["changed"]
    assert f'"subnet": "{UNKNOWN}"' in plan["diff"][0]["after"]
    assert "is not a CIDR" in refuse(**options)


def test_files_that_sort_first(options, path, tmp_path):
    path.parent.mkdir(parents=True)
    others = {"05-a.conflist": "a", "07-b.conf": "b", "05-a.conflist.disabled": "older", "99-z.conf": "z"}
    for name, text in others.items():
        (path.parent / name).write_text(text)
    winner = str(path.parent / "05-a.conflist")
    before = modules.snapshot(tmp_path)
    assert f"{winner} sorts ahead" in refuse(**options, on_shadow="fail")
    plan = succeed(**options, on_shadow="move", check=True)
    assert modules.snapshot(tmp_path) == before

    warned = succeed(**options)
    assert warned["shadowed_by"] == winner
    assert winner in warned["warnings"][0]

    moved = succeed(**options, on_shadow="move")
    assert (moved["changed"], moved["shadowed_by"], moved["moved"]) == (True, None, plan["moved"])
    assert {file.name: file.read_text() for file in path.parent.iterdir() if file != path} == {
        "05-a.conflist.disabled": "older",
        "05-a.conflist.disabled-2": "a",
        "07-b.conf.disabled": "b",
        "99-z.conf": "z",
    }
    assert not succeed(**options, on_shadow="fail")["changed"]


def test_plugin_that_lacks_the_version(options):
    message = refuse(**options, bin_dir=programs.cni_plugins("1.3.0"), cni_version="1.1.0")
    assert message.count("0.4.0, 1.0.0, but cni_version is 1.1.0") == 3


def test_missing_and_broken_plugins(options, tmp_path):
    plan = succeed(**options, bin_dir=tmp_path, check=True)
    assert (plan["changed"], len(plan["warnings"])) == (True, 3)

    (tmp_path / "bridge").write_text("a download that was cut")
    (tmp_path / "bridge").chmod(0o755)
    (tmp_path / "portmap").touch()
    message = refuse(**options, bin_dir=tmp_path)
    assert f"{tmp_path}/bridge does not answer as the CNI plugin bridge" in message
    assert f"{tmp_path}/host-local does not exist" in message
    assert f"{tmp_path}/portmap is not an executable file" in message


def test_links_come_before_the_conflist_and_work(host, linking, path, tmp_path):
    bin_dir = linking["bin_dir"]
    plan = succeed(**linking, check=True)
    assert not bin_dir.exists()
    assert succeed(**linking)["paths"] == plan["paths"] == [*(str(bin_dir / name) for name in PLUGINS), str(path)]
    assert {link.readlink() for link in bin_dir.iterdir()} == {linking["multicall_binary"]}
    assert mode(bin_dir) == 0o755
    with namespace() as pod:
        assert add_pod(host, pod, path, bin_dir)["ips"][0]["address"] == "10.244.1.2/24"
    before = modules.snapshot(tmp_path)
    assert not succeed(**linking)["changed"]
    assert modules.snapshot(tmp_path) == before


def test_real_binary_is_replaced_only_by_force(linking):
    bin_dir = linking["bin_dir"]
    bin_dir.mkdir(parents=True)
    shutil.copy(programs.cni_plugins() / "host-local", bin_dir)
    (bin_dir / "bridge").symlink_to("../../cni")
    (bin_dir / "portmap").symlink_to("gone")

    assert "force_links" in succeed(**linking)["warnings"][0]
    assert not (bin_dir / "host-local").is_symlink()
    assert os.readlink(bin_dir / "bridge") == "../../cni"
    assert (bin_dir / "portmap").readlink() == linking["multicall_binary"]
    assert succeed(**linking, force_links=True)["paths"] == [str(bin_dir / "host-local")]


def test_missing_link_target(linking):
    linking["multicall_binary"].unlink()
    assert "does not exist" in succeed(**linking, check=True)["warnings"][0]
    assert f"multicall_binary: {linking['multicall_binary']} does not exist" in refuse(**linking)
