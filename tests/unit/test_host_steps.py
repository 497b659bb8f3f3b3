"""The decisions of the steps that prepare the operating system."""

import subprocess
from types import SimpleNamespace

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.host import apparmor, kernel, packages
from ansible_collections.baremetal.kube.plugins.module_utils.system.changes import Changes
from support.tables import assert_only, rows

OFF = "net.ipv4.ip_forward = 0\n"
SYSCTL_FILES = {
    "an earlier file": ({"etc/99-sysctl.conf": OFF}, None),
    "a later one": ({"lib/zz.conf": OFF}, "lib/zz.conf sets net.ipv4.ip_forward to 0"),
    "one hidden by its namesake": ({"lib/zz.conf": OFF, "etc/zz.conf": ""}, None),
    "one put right by the last": ({"etc/zy.conf": OFF, "lib/zz.conf": "net.ipv4.ip_forward=1"}, None),
    "comments": ({"etc/zz.conf": f"# {OFF} ; {OFF}"}, None),
    "slashes and a dash": ({"etc/zz.conf": "-net/ipv4/ip_forward=0"}, "zz.conf sets"),
    "the other name": ({"etc/zz.conf": "net.ipv4.conf.all.forwarding=0"}, "zz.conf sets"),
    "a file that is not loaded": ({"etc/zz.conf.bak": OFF}, None),
}


@rows(("files", "problem"), SYSCTL_FILES)
def test_a_sysctl_that_the_next_boot_would_undo_is_named(monkeypatch, tmp_path, files, problem):
    monkeypatch.setattr(kernel, "_SYSCTL_DIRS", (tmp_path / "etc", tmp_path / "lib"))
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert_only(kernel.overridden({"net.ipv4.ip_forward": "1"}, kernel.later_sysctls()), problem)


@pytest.mark.parametrize("key", ["net.ipv6.conf.eno1/7.accept_ra", "net/ipv6/conf/eno1.7/accept_ra"])
def test_a_dot_in_an_interfaces_name_survives(key):
    assert kernel.sysctl_path(key) == "net/ipv6/conf/eno1.7/accept_ra"


@pytest.fixture
def host_with(monkeypatch):
    """Give a host these programs, and return the commands that it is then told to run."""

    def install(*programs):
        commands = []
        monkeypatch.setattr(packages, "_TRUST_STORES", [__file__])
        monkeypatch.setattr(packages, "which", lambda name: name in programs)
        done = subprocess.CompletedProcess([], 0, "", "")
        monkeypatch.setattr(packages, "attempt", lambda argv, *_, **__: commands.append(argv) or done)
        return commands

    return install


PACKAGES = {
    "dnf": ("dnf", ["conntrack-tools", "iptables-nft", "keepalived", "kmod", "nftables"]),
    "apt": ("apt-get", ["conntrack", "iptables", "keepalived", "kmod", "nftables"]),
}


@rows(("tool", "expected"), PACKAGES)
def test_missing_programs_are_installed_by_their_packages_names_in_one_call(host_with, tool, expected):
    commands = host_with(tool, "openssl")
    packages.converge(["conntrack", "iptables", "modprobe", "nft", "openssl", "keepalived"], [], 1, {}, Changes(False))
    assert [[word for word in command if word[0] != "-"] for command in commands] == [[tool, "install", *expected]]


def test_with_nothing_missing_no_package_manager_runs(host_with):
    commands, changes = host_with("apt-get", "nft"), Changes(False)
    packages.converge(["nft"], [], 1, {}, changes)
    assert (commands, changes.changed) == ([], False)


def test_a_host_with_another_package_manager_is_told_what_to_install(host_with):
    host_with()
    with pytest.raises(KubeError, match=r"neither apt nor dnf\. Install nftables"):
        packages.converge(["nft"], [], 1, {}, Changes(False))


APPARMOR = {
    "on, with no parser": ("Y\n", None, True),
    "on, with one": ("Y\n", "/sbin/apparmor_parser", False),
    "built in and off": ("N\n", None, False),
}


@rows(("enabled", "parser", "expected"), APPARMOR)
def test_the_apparmor_parser_is_needed_where_the_kernel_would_use_it(monkeypatch, tmp_path, enabled, parser, expected):
    (tmp_path / "enabled").write_text(enabled)
    monkeypatch.setattr(apparmor, "_ENABLED", tmp_path / "enabled")
    monkeypatch.setattr(apparmor, "_INTERFACE", tmp_path)
    monkeypatch.setattr(apparmor, "which", lambda name: parser)
    assert apparmor.lacks_parser() == expected


@rows(("active", "restarts"), {"running": (True, ["containerd"]), "not there yet": (False, [])})
def test_a_containerd_that_started_without_the_parser_is_restarted(monkeypatch, active, restarts):
    monkeypatch.setattr(apparmor.systemd, "show", lambda name: SimpleNamespace(active=active))
    changes = Changes(check_mode=True)
    apparmor.tell_containerd(changes)
    assert changes.restarts == restarts
