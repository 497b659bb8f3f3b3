"""What differs between distributions. The hosts' programs are stand-ins."""

import subprocess
from types import SimpleNamespace

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.findings import Findings
from ansible_collections.baremetal.kube.plugins.module_utils.host import distribution, firewall, holds, kernel, packages
from ansible_collections.baremetal.kube.plugins.module_utils.resources import pod_network as network
from ansible_collections.baremetal.kube.plugins.module_utils.system import files
from ansible_collections.baremetal.kube.plugins.module_utils.system.changes import Changes
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan import node as planning
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan.run import Run
from support import probes
from support.tables import assert_only, rows


def release(name, version, like=""):
    return f'# A comment\nID="{name}"\nID_LIKE="{like}"\nVERSION_ID="{version}"\n'


ROCKY = release("rocky", "10.0", "rhel centos fedora")
MINT = release("linuxmint", "22", "ubuntu debian")
SUSE = release("opensuse-leap", "15.6", "suse opensuse") + "PRETTY_NAME='openSUSE Leap 15.6'\n"
RELEASES = {
    "Debian 12": ('ID=debian\nVERSION_ID="12"\n', "debian", True),
    "Debian 13": (release("debian", "13"), "debian", True),
    "Ubuntu 22.04": (release("ubuntu", "22.04", "debian"), "debian", True),
    "Ubuntu 24.04": (release("ubuntu", "24.04", "debian"), "debian", True),
    "RHEL 9": (release("rhel", "9.6", "fedora"), "el", True),
    "AlmaLinux 9": (release("almalinux", "9.4", "rhel centos fedora"), "el", True),
    "Oracle Linux 9": (release("ol", "9.5", "fedora"), "el", True),
    "CentOS Stream 10": (release("centos", "10", "rhel fedora"), "el", True),
    "Rocky Linux 10": (ROCKY, "el", True),
    "Debian testing, with no version": ("ID=debian\n", "debian", False),
    "an Ubuntu between two others": (release("ubuntu", "24.10", "debian"), "debian", False),
    "EL 8": (release("rhel", "8.10", "fedora"), "el", False),
    "a version that only begins alike": (release("rhel", "90"), "el", False),
    "Fedora": (release("fedora", "42"), "el", False),
    "a child of Ubuntu": (MINT, "debian", False),
    "another family": (SUSE, None, False),
    "no file": ("", None, False),
}


@rows(("text", "family", "supported"), RELEASES)
def test_a_distribution_is_recognised(text, family, supported):
    found = distribution.describe(text)
    assert (found["family"], found["supported"]) == (family, supported)


WARNINGS = {
    "a supported one": (ROCKY, {}, None),
    "a relative": (MINT, {}, "It is treated as debian. To choose, and to end this warning, set kube_os_family"),
    "a stranger": (SUSE, {}, "runs openSUSE Leap 15.6, and the collection is written for Debian 12 and 13, Ubuntu"),
    "a nameless one": ("", {}, "runs a Linux that does not name itself"),
    "the override": (MINT, {"os_family": "debian"}, None),
}


@rows(("text", "variables", "warning"), WARNINGS)
def test_an_unknown_distribution_is_warned_of_and_never_refused(text, variables, warning):
    planned, findings = probes.plan({"distribution": distribution.describe(text)}, **variables), Findings()
    planning.check(
        planned.node, planned.documents, Run(probes.ROLES, ["n1", "cp1"], ["n1", "cp1"], "bootstrap"), findings
    )
    assert findings.problems == []
    assert_only(findings.warnings, warning)


@pytest.fixture
def installs(monkeypatch, tmp_path):
    """Return the tool and the packages of each install on a host with this os-release and these programs."""

    def converge(text, programs, wanted=("conntrack",), modprobe_status=0, **options):
        commands = []

        def record(argv, *_, **__):
            commands.append([word for word in argv if not word.startswith("-") and word != "install"])
            return subprocess.CompletedProcess(argv, 0, "", "")

        (tmp_path / "os-release").write_text(text)
        monkeypatch.setattr(distribution, "_OS_RELEASE", (tmp_path / "absent", tmp_path / "os-release"))
        monkeypatch.setattr(packages, "_TRUST_STORES", [__file__])
        monkeypatch.setattr(packages, "which", lambda name: name in programs)
        monkeypatch.setattr(packages, "attempt", record)
        monkeypatch.setattr(kernel, "attempt", lambda argv: subprocess.CompletedProcess(argv, modprobe_status))
        monkeypatch.setattr(packages.os, "uname", lambda: SimpleNamespace(release="6.12.0-55.el10.x86_64"))
        packages.converge(wanted, [], 1, {}, Changes(False), **options)
        return commands

    return converge


BOTH, APT, DNF = ("apt-get", "dnf"), ["apt-get", "conntrack"], ["dnf", "conntrack-tools"]
MANAGERS = {
    "EL that has apt too": (ROCKY, BOTH, None, DNF),
    "Ubuntu's child that has dnf too": (MINT, BOTH, None, APT),
    "a stranger with dnf": (SUSE, ["dnf"], None, DNF),
    "a relative that lacks its family's tool": (ROCKY, ["apt-get"], None, APT),
    "the override": (MINT, BOTH, "el", DNF),
}


@rows(("text", "programs", "family", "expected"), MANAGERS)
def test_the_package_manager_is_the_distributions_own(installs, text, programs, family, expected):
    assert installs(text, programs, family=family) == [expected]


def test_an_override_that_does_not_fit_the_host_is_named(installs):
    with pytest.raises(KubeError, match=r"no dnf, though kube_os_family is el\. Install conntrack"):
        installs(MINT, ["apt-get"], family="el")


MODULES = {
    "EL lacks it": (ROCKY, 1, [["dnf", "kernel-modules-extra-6.12.0-55.el10.x86_64"]]),
    "EL has it": (ROCKY, 0, []),
    "there is no modprobe to ask": (ROCKY, 127, []),
    "Debian has no such package": (MINT, 1, []),
}


@rows(("text", "status", "expected"), MODULES)
def test_a_missing_module_comes_from_the_running_kernels_extra_package(installs, text, status, expected):
    assert installs(text, BOTH, wanted=(), modprobe_status=status, modules=["not_loaded"]) == expected


KERNELS = {
    "64k pages": ("6.12.0-55.el10.aarch64+64k", "kernel-64k-modules-extra-6.12.0-55.el10.aarch64"),
    "real time": ("5.14.0-570.el9.x86_64+rt", "kernel-rt-modules-extra-5.14.0-570.el9.x86_64"),
    "Oracle's": ("5.15.0-302.el9uek.x86_64", "kernel-uek-modules-extra-5.15.0-302.el9uek.x86_64"),
}


@rows(("running", "package"), KERNELS)
def test_each_flavour_of_kernel_has_its_own_package(running, package):
    assert kernel.extra_modules_package(running) == package


def test_under_selinux_new_directories_and_files_are_labelled_from_the_top(monkeypatch, tmp_path):
    commands, config = [], tmp_path / "cni/net.d/10.conflist"
    monkeypatch.setattr(files, "attempt", commands.append)
    monkeypatch.setattr(files, "_SELINUX_IS_ON", str(tmp_path / "absent"))
    files.write_text(str(tmp_path / "without/selinux"), "")
    monkeypatch.setattr(files, "_SELINUX_IS_ON", __file__)
    files.write_text(str(config), "new")
    files.write_text(str(config), "a replacement keeps the label it had")
    assert commands == [["restorecon", str(path)] for path in (tmp_path / "cni", config.parent, config)]


NETWORK_MANAGER = {
    "running, with a new file": (True, True, [("reload", "NetworkManager")]),
    "running, with the file in place": (True, False, []),
    "installed and stopped": (False, True, []),
}


@rows(("active", "is_new", "expected"), NETWORK_MANAGER)
def test_a_running_network_manager_is_told_of_the_bridge(monkeypatch, active, is_new, expected):
    commands, changes = [], Changes(False)
    monkeypatch.setattr(changes, "put", lambda file: is_new)
    monkeypatch.setattr(network.os.path, "isdir", lambda path: path == "/etc/NetworkManager")
    monkeypatch.setattr(network.systemd, "show", lambda name: SimpleNamespace(active=active))
    monkeypatch.setattr(network.systemd, "systemctl", lambda *arguments: commands.append(arguments))
    network._keep_network_managers_away(changes)
    assert commands == expected


LISTED = "".join(
    f"{name}\n  target: {target}\n  interfaces: {interfaces}\n  sources: \n  ports: 22/tcp 10250/tcp\n"
    f"  protocols: \n  forward: {forward}\n  rich rules: \n\trule family=ipv6 accept\n\n"
    for name, target, interfaces, forward in (
        ("public (default, active)", "default", "", "yes"),
        ("internal (active)", "default", "eno1 cni0", "no"),
        ("trusted", "ACCEPT", "", "yes"),
    )
)
INTERNAL = "internal\n  interfaces: eno1\n"
ZONES = {
    "the interface's zone": (INTERNAL, ["internal"], ["--zone=internal --add-forward"]),
    "the default zone for an interface with none": ("", ["public"], ["--zone=public --change-interface=cni0"]),
    "a zone that names the nodes' network": (
        f"{INTERNAL}public (default)\n  sources: ipset:office 10.0.0.0/8\n",
        ["public", "internal"],
        ["--zone=public --change-interface=cni0"],
    ),
    "a zone that lets all through": ("trusted\n  interfaces: eno1\n", ["trusted"], []),
}


@rows(("active", "zones", "forwarding"), ZONES)
def test_firewalld_gets_what_it_lacks_now_and_for_good_with_no_reload(monkeypatch, active, zones, forwarding):
    answers = {"--get-default-zone": "public\n", "--get-active-zones": active, "--list-all-zones": LISTED}
    changes = Changes(True)
    monkeypatch.setattr(firewall, "frontend", lambda: "firewalld")
    monkeypatch.setattr(firewall, "run", lambda argv: answers[argv[-1]])
    firewall.converge(
        firewall.Openings(["10250/tcp", "6443/tcp"], ["10.244.0.0/16"], True, "eno1", ["10.0.0.5"], ["cni0"]), changes
    )
    additions = [
        *(f"--zone={zone} --add-port=6443/tcp" for zone in zones),
        "--zone=trusted --add-source=10.244.0.0/16",
        *(f"--zone={zone} --add-protocol=vrrp" for zone in zones),
        *forwarding,
    ]
    assert changes.actions == [f"firewall-cmd {scope}{each}" for scope in ("--permanent ", "") for each in additions]


def test_a_run_does_what_check_mode_says_though_a_module_brings_its_sysctl(monkeypatch, tmp_path):
    monkeypatch.setattr(kernel, "_PROC_SYS", tmp_path)
    monkeypatch.setattr(kernel, "MODULES_FILE", str(tmp_path / "modules.conf"))
    monkeypatch.setattr(kernel, "SYSCTL_FILE", str(tmp_path / "sysctl.conf"))
    monkeypatch.setattr(kernel, "_loaded", lambda module: (tmp_path / "filter").exists())
    monkeypatch.setattr(kernel, "run", lambda argv: (tmp_path / "filter").write_text("1\n"))
    check, real, again = Changes(True), Changes(False), Changes(False)
    for changes in (check, real, again):
        kernel.converge(["one", "its_dependency"], {"filter": "1"}, changes)
    assert (len(real.actions), real.actions, again.changed) == (3, check.actions, False)


DNF_HOLDS = {
    "an exclude by name": ("[kubernetes]\nexclude=kubelet kubeadm kubectl\n", None),
    "an exclude by pattern": ("[main]\nexcludepkgs = kernel*,kube*\n", None),
    "a version lock": ("kubelet-0:1.34.3-150500.1.1.*\n", None),
    "an exclude in a comment": ("[kubernetes]\n#exclude=kubelet\n", "Add exclude=kubeadm kubelet to their repository"),
    "an exclude of others": ("[kubernetes]\nexclude=kubeadm\n", "A dnf upgrade can replace this node's kubelet"),
}


@rows(("text", "warning"), DNF_HOLDS)
def test_adoption_warns_where_dnf_may_upgrade_the_kubelet(monkeypatch, tmp_path, text, warning):
    (tmp_path / "kubernetes.repo").write_text(text)
    monkeypatch.setattr(holds, "DNF_FILES", [f"{tmp_path}/*.repo"])
    monkeypatch.setattr(packages, "manager", lambda family: "dnf")
    monkeypatch.setattr(packages, "installed", lambda name, tool: name != "kubectl")
    changes = Changes(check_mode=False)
    holds.converge(changes)
    assert changes.actions == []
    assert_only(changes.warnings, warning)
