"""The lab keeps its hosts in, and they behave like machines."""

import json
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest
from labkit import cgroups, machine, paths, traffic
from labkit.host import Host
from labkit.shell import LabError
from support.clusters import dual_stack

LABCTL = paths.CHECKOUT / "tests/lab/labctl"
CAPABILITIES = {"SYS_MODULE": 16, "SYS_RAWIO": 17, "SYS_BOOT": 22, "SYS_TIME": 25, "SYSLOG": 34}


@pytest.fixture(scope="module", autouse=True)
def one_host(lab):
    lab.hosts(control_planes=0, workers=1)


@pytest.fixture
def sh(lab):
    return lambda script: lab.exec("w1", "sh", "-ec", script).stdout.strip()


@pytest.mark.parametrize("process", ["1", "self"])
def test_dangerous_capabilities_are_dropped(sh, process):
    masks = sh(f"awk '/^Cap(Bnd|Prm)/ {{print $2}}' /proc/{process}/status").split()
    assert len(masks) == 2
    assert [name for name, bit in CAPABILITIES.items() for mask in masks if int(mask, 16) >> bit & 1] == []


@pytest.mark.parametrize(
    ("path", "mode"),
    [("/proc/sys/vm/swappiness", "ro"), ("/sys/kernel", "ro"), ("/proc/sys/net/ipv4/ip_forward", "rw")],
)
def test_only_network_settings_are_writable(sh, path, mode):
    options = sh(f"findmnt --noheadings --output VFS-OPTIONS --target {path}")
    assert options.split(",")[0] == mode


def test_devices_outside_the_list_are_denied(lab, sh):
    sh("mknod /run/allowed c 1 3")
    # Major 240 is set aside for local experiments.
    assert "not permitted" in lab.exec("w1", "mknod", "/run/denied", "c", "240", "0", check=False).stderr


def test_memory_and_tasks_are_capped():
    def limits(*names):
        files = [Path(hierarchy.lab, name) for hierarchy in cgroups.recorded() for name in names]
        return [int(file.read_text()) for file in files if file.exists()]

    assert limits("pids.max") == [cgroups.MAX_TASKS]
    assert limits("memory.max", "memory.limit_in_bytes") == [pytest.approx(machine.memory_limit(), rel=0.01)]


def test_the_fabric_has_no_way_out(lab):
    def ip(*arguments):
        return json.loads(lab.run("ip", "-json", *arguments).stdout)

    assert {link["ifname"] for link in ip("link") if link["operstate"] == "UP"} == {"fabric0", "w1"}
    routes = {route["dst"] for family in ("-4", "-6") for route in ip(family, "route")}
    assert routes == {"192.0.2.0/24", "2001:db8::/64", "fe80::/64"}


@pytest.mark.parametrize("family", [4, 6])
def test_this_process_reaches_the_servers(lab, family):
    assert socket.if_nametoindex("fabric0")
    address = lab.address("fabric", family)
    host = f"[{address}]" if family == 6 else address
    with urllib.request.urlopen(f"http://{host}:8080/whoami", timeout=5) as response:
        assert response.read().decode().strip() == address
    assert lab.requests()[-1] == (address, "GET", "/whoami", 200)
    with urllib.request.urlopen(f"http://{host}:5000/v2/lab/busybox/tags/list", timeout=5) as response:
        assert json.load(response)["tags"] == ["1"]


def test_exec_passes_input_and_exit_status():
    command = [LABCTL, "exec", "w1", "sh", "-c", "cat; hostname; exit 7"]
    result = subprocess.run(command, input="from ", capture_output=True, text=True, timeout=30)
    assert (result.returncode, result.stdout) == (7, "from w1\n")


def test_swap_is_a_stand_in(sh):
    sh("echo '/swapfile file 1024 0 -2' >> /proc/swaps")
    assert "/swapfile" in sh("cat /proc/swaps")
    assert len(sh("swapoff -a; cat /proc/swaps").splitlines()) == 1


def test_a_reboot_keeps_the_disk_and_loses_the_rest(lab, sh):
    identity = "cat /etc/machine-id /sys/class/net/eth0/address; hostname --all-ip-addresses"
    boot_id = "cat /proc/sys/kernel/random/boot_id"
    identity_before, boot_before = sh(identity), sh(boot_id)
    sh("""
        touch /root/kept /var/kept /run/lost
        ip link add lost type bridge; ip route add blackhole 198.18.0.0/16; nft add table inet lost
        sysctl --write net.ipv4.ip_forward=1
        echo net.ipv4.ip_default_ttl=99 > /etc/sysctl.d/kept.conf
    """)
    lab.run("ansible", "w1", "--module-name=ping")

    lab.reboot("w1")

    assert sh(identity) == identity_before
    assert sh(boot_id) != boot_before
    sh("test -e /root/kept; test -e /var/kept; test ! -e /run/lost; test ! -e /sys/class/net/lost")
    assert sh("nft list tables; ip route show type blackhole") == ""
    assert sh("sysctl --values net.ipv4.ip_forward net.ipv4.ip_default_ttl").split() == ["0", "99"]
    lab.run("ansible", "w1", "--module-name=ping")


def test_a_host_that_reboots_itself_boots_again_and_one_that_powers_off_does_not(lab, sh):
    before = lab.boot_id("w1")
    lab.run("ansible", "w1", "--module-name=reboot")
    assert lab.boot_id("w1") not in (before, None)

    def is_off():
        assert lab.boot_id("w1") is None

    sh("systemctl is-system-running --wait; systemd-run --on-active=1ms systemctl poweroff")
    traffic.eventually(is_off)
    assert not Host("w1").asks_for_boot()
    lab.start("w1")


def test_a_host_with_a_frozen_process_can_be_powered_off(lab, sh):
    if not Path("/sys/fs/cgroup/freezer").exists():
        pytest.skip("Only the freezer of cgroup v1 holds a killed process.")
    sh("systemd-run --unit=cold sleep 600; mkdir /sys/fs/cgroup/freezer/cold")
    sh("cd /sys/fs/cgroup/freezer/cold; systemctl show -P MainPID cold > cgroup.procs; echo FROZEN > freezer.state")
    lab.stop("w1")
    lab.start("w1")
    assert sh("systemctl show -P ActiveState cold") == "inactive"


def test_a_wiped_host_is_blank(lab, sh):
    machine_id = sh("touch /root/old /var/old; cat /etc/machine-id")
    lab.wipe("w1")
    assert sh("test ! -e /root/old; test ! -e /var/old; cat /etc/machine-id") != machine_id


def test_each_copy_of_a_saved_host_starts_from_the_same_disk(lab, sh):
    state = (
        "cat /etc/machine-id /etc/ssh/*.pub /root/note /var/note; stat -c '%n %a %u %Y' /var/note /root/*; ls /usr/bin"
    )
    saved = sh(f"echo a > /root/note; echo b > /var/note; chown 7 /var/note; rm /usr/bin/yes; {state}")
    lab.kubeconfig.write_text("saved")
    lab.save("one-host")
    for _ in range(2):
        boot = lab.boot_id("w1")
        sh("echo later | tee -a /root/note /var/note /root/more")
        lab.add("w2")
        lab.kubeconfig.unlink()

        lab.boot("one-host")

        assert sh(state) == saved
        assert lab.boot_id("w1") == sh("cat /proc/sys/kernel/random/boot_id") != boot
        assert (lab.names(), lab.kubeconfig.read_text()) == (["w1"], "saved")
        assert lab.run("ansible", "all", "--module-name=ping").stdout.count("SUCCESS") == 1
    lab.discard("one-host")
    with pytest.raises(LabError, match="No cluster is saved as 'one-host'"):
        lab.boot("one-host")


def test_a_saved_program_that_a_host_wrote_to_is_never_booted(lab, sh):
    sh("cp /usr/bin/python3 /usr/local/bin/large")
    lab.save("spoilt")
    sh("echo >> /usr/local/bin/large")
    with pytest.raises(LabError, match=r"a host changed \S+/usr/local/bin/large in place"):
        lab.boot("spoilt")
    lab.discard("spoilt")


def test_a_host_that_is_off_and_a_path_for_a_name_are_not_saved(lab):
    with pytest.raises(LabError, match="cannot name a saved cluster"):
        lab.save("a/b")
    lab.stop("w1")
    with pytest.raises(LabError, match="Start or remove w1"):
        lab.save("off")
    lab.start("w1")


def test_a_second_lab_is_refused_and_the_first_stays(lab):
    with pytest.raises(LabError, match="A lab is up"):
        lab.up(control_planes=0, workers=0)
    assert lab.exec("w1", "hostname").stdout == "w1\n"


def test_a_size_that_does_not_fit_is_refused(lab):
    with pytest.raises(LabError, match="do not fit"):
        lab.hosts(workers=100_000)
    assert lab.names() == ["w1"]


def test_a_changed_global_setting_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "BASELINE", tmp_path / "baseline.json")
    machine.record_baseline()
    assert machine.changes_since_baseline() == []
    baseline = json.loads(paths.BASELINE.read_text())
    baseline["values"]["vm/swappiness"] = "other"
    paths.BASELINE.write_text(json.dumps(baseline))
    assert [change.split()[0] for change in machine.changes_since_baseline()] == ["vm/swappiness"]


@pytest.mark.extended
def test_a_copy_of_a_cluster_works_at_once_and_needs_no_change(lab, clusters, request):
    request.addfinalizer(lambda: lab.hosts(control_planes=0, workers=1))
    clusters.get(dual_stack)
    traffic.kubectl("create", "configmap", "after-the-save")

    began = time.monotonic()
    site = clusters.get(dual_stack)
    print(f"The copy worked after {time.monotonic() - began:.1f} s")

    nodes = traffic.get("nodes")["items"]
    assert {node["status"]["nodeInfo"]["bootID"] for node in nodes} == set(map(lab.boot_id, ("cp1", "w1", "w2")))
    traffic.kubectl("wait", "--for=condition=Ready", "nodes", "--all", "--timeout=0")
    assert "Address: 198.19.0.1\n" in site.sh(
        "w1", "busybox nslookup -type=a kubernetes.default.svc.cluster.local 198.19.0.10"
    )
    assert "after-the-save" not in traffic.kubectl("get", "configmaps").stdout
    assert site.play("bootstrap").changed == set()
    assert len(traffic.mesh()) == 6
