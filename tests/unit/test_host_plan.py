"""What is decided from a host's facts, and which hosts are refused."""

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils import paths
from ansible_collections.baremetal.kube.plugins.module_utils.resources import vip
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan import fleet
from ansible_collections.baremetal.kube.plugins.plugin_utils.render import host as needs
from ansible_collections.baremetal.kube.plugins.plugin_utils.render import kubelet
from ansible_collections.baremetal.kube.plugins.plugin_utils.render.kubeadm import INIT, of_kind
from support import host_facts, probes
from support.probes import MIB, address, first, member, plan
from support.tables import assert_only, rows

LAN, STORAGE, SIX = address("10.0.0.5/24"), address("172.20.0.5/24", "eno2"), address("fd00::5/64")
TEMPORARY = address("fd00::abcd/64", stable=False)
ROUTED = address("10.9.0.5/32", "lo")
SIX_FIRST = {"service_subnets": "fd00:96::/112,10.96.0.0/16"}

CHOSEN = {
    "the only network": ([LAN], {}, ["10.0.0.5"]),
    "container bridges do not count": ([address("172.17.0.1/16", "docker0"), LAN], {}, ["10.0.0.5"]),
    "a second address on one network": ([LAN, address("10.0.0.6/24")], {}, ["10.0.0.5"]),
    "by address": ([LAN, STORAGE], {"node_ips": "172.20.0.5"}, ["172.20.0.5"]),
    "by interface": ([LAN, STORAGE], {"node_interface": "eno2"}, ["172.20.0.5"]),
    "by subnet": ([LAN, STORAGE], {"node_subnets": "172.16.0.0/12"}, ["172.20.0.5"]),
    "never the virtual IP": ([address("10.0.0.2/32"), LAN], {"api_vip": "10.0.0.2"}, ["10.0.0.5"]),
    "nor that of other software": ([address("10.0.0.2/32"), LAN], {}, ["10.0.0.5"]),
    "nor that, by subnet": ([address("10.0.0.2/32"), LAN, STORAGE], {"node_subnets": "10.0.0.0/24"}, ["10.0.0.5"]),
    "unless it is named": ([LAN, address("10.0.0.2/32")], {"node_ips": "10.0.0.2"}, ["10.0.0.2"]),
    "one on loopback does not count": ([ROUTED, LAN], {}, ["10.0.0.5"]),
    "but may be named": ([ROUTED, LAN], {"node_ips": "10.9.0.5", "cni": "external"}, ["10.9.0.5"]),
    "also by subnet": ([ROUTED, LAN], {"node_subnets": "10.9.0.0/16", "cni": "external"}, ["10.9.0.5"]),
    "never a temporary address": ([TEMPORARY, SIX], {"ip_family": "ipv6"}, ["fd00::5"]),
    "another spelling": ([SIX], {"ip_family": "ipv6", "node_ips": "FD00:0::5"}, ["fd00::5"]),
    "dual stack": ([SIX, LAN], {"ip_family": "dual"}, ["10.0.0.5", "fd00::5"]),
    "the first Service subnet leads": (
        [LAN, SIX],
        {**SIX_FIRST, "node_ips": "10.0.0.5,fd00::5"},
        ["fd00::5", "10.0.0.5"],
    ),
}
NOT_CHOSEN = {
    "two networks": ([LAN, STORAGE], {}, "several IPv4 networks: 10.0.0.5 on eno1, 172.20.0.5 on eno2"),
    "two networks on one interface": ([LAN, address("10.1.0.5/24")], {"node_interface": "eno1"}, "several IPv4"),
    "two networks in the subnet": ([LAN, address("10.1.0.5/24")], {"node_subnets": "10.0.0.0/8"}, "All of them fit"),
    "an address of another host": ([LAN], {"node_ips": "10.0.0.9"}, "which has 10.0.0.5 on eno1"),
    "no such interface": ([LAN], {"node_interface": "eno9"}, "that fits kube_node_interface (eno9)"),
    "no such subnet": ([LAN], {"node_subnets": "10.9.0.0/16"}, "that fits kube_node_subnets (10.9.0.0/16)"),
    "only a temporary address": ([LAN, TEMPORARY], {"ip_family": "dual"}, "no lasting IPv6 address"),
    "a virtual IP on another network": ([LAN], {"api_vip": "10.9.0.2"}, "not a free address"),
    "one on loopback, which tells no MTU": ([ROUTED, LAN], {"node_ips": "10.9.0.5"}, "kube_cni_mtu is unset"),
    "the virtual IP as its own": ([LAN], {"api_vip": "10.0.0.5", "node_ips": "10.0.0.5"}, "not a free address"),
}


@rows(("addresses", "variables", "expected"), CHOSEN)
def test_the_kubelet_and_the_api_server_get_the_same_address(addresses, variables, expected):
    planned = first(facts={"addresses": addresses}, **variables)
    assert planned.problems == []
    assert planned.summary().envfile["node_ips"] == expected
    assert of_kind(planned.documents.all, INIT)["localAPIEndpoint"]["advertiseAddress"] == expected[0]


@rows(("addresses", "variables", "problem"), NOT_CHOSEN)
def test_no_address_is_guessed(addresses, variables, problem):
    assert_only(first(facts={"addresses": addresses}, **variables).problems, problem)


@rows("node", {"by its Node": probes.node(), "by its record": None})
def test_a_member_keeps_its_address_when_it_gains_a_network(node):
    planned = plan({"addresses": [STORAGE, LAN]}, member(node=node))
    assert (planned.problems, planned.node.spec.ips) == ([], ["10.0.0.5"])


ETC, RESOLVED, MANAGER = (
    "/etc/resolv.conf",
    "/run/systemd/resolve/resolv.conf",
    "/run/NetworkManager/no-stub-resolv.conf",
)
REAL, STUB = ["10.0.0.1"], ["127.0.0.53"]
RESOLVERS = {
    "a plain host": ({ETC: REAL}, False, {}, ETC),
    "systemd-resolved": ({ETC: STUB, RESOLVED: REAL}, True, {}, RESOLVED),
    "a file left by a stopped systemd-resolved": ({ETC: REAL, RESOLVED: REAL}, False, {}, ETC),
    "systemd-resolved with no servers": ({ETC: REAL, RESOLVED: []}, True, {}, ETC),
    "NetworkManager's dnsmasq": ({ETC: ["::1"], MANAGER: ["fe80::1%eno1", *REAL]}, False, {}, MANAGER),
    "a link-local server that is routed": ({ETC: ["169.254.20.10"]}, False, {}, ETC),
    "a stub beside a real server": ({ETC: STUB + REAL, MANAGER: REAL}, False, {}, MANAGER),
    "the user's file": ({ETC: REAL, "/etc/own": STUB}, False, {"resolv_conf": "/etc/own"}, "/etc/own"),
    "none, on request": ({ETC: STUB}, False, {"kubelet_config": {"resolvConf": ""}}, ""),
}


@rows(("files", "resolved", "variables", "expected"), RESOLVERS)
def test_pods_get_a_resolver_they_can_reach(files, resolved, variables, expected):
    planned = plan({"nameservers": files, "resolved": resolved}, **variables)
    assert (planned.problems, kubelet.config(planned.documents)["resolvConf"]) == ([], expected)


def routed(to, interface="eno1"):
    return {"routes": [{"to": to, "via": "10.0.0.1", "interface": interface}]}


def disks(*free):
    directories = (paths.BIN_DIR, "/var/lib/containerd")
    return {"disks": {path: host_facts.disk(d, f) for path, (d, f) in zip(directories, free, strict=True)}}


def node_mask(name, size):
    return {"kubeadm_patches": {"kind": "ClusterConfiguration", "controllerManager": {"extraArgs": {name: size}}}}


def on(path, **disk):
    return {"disks": {path: host_facts.disk(**disk)}}


def left(**found):
    return {"leftovers": host_facts.leftovers(**found)}


def kernel(**found):
    return {"kernel": host_facts.kernel(**found)}


def sysctl(key, value, **more):
    return {"host_sysctls": {key: value}, **more}


def evicting(threshold):
    return {"kubelet_config": {"evictionHard": {"nodefs.available": threshold}}}


NEARLY_FULL = on(paths.KUBELET_DIR, free=9000, size=100_000 * MIB)
BRIDGE_CALLS, DUAL = "net.bridge.bridge-nf-call-iptables", {"ip_family": "dual"}
CGROUP_V1, NEWER = {"cgroup_version": 1}, {"version": "1.35.0"}
FORWARDING_OFF = {"later_sysctls": [{"file": "/etc/sysctl.d/zz.conf", "key": "net/ipv4/ip_forward", "value": "0"}]}
HOSTS = {
    "a fit host": ({}, {}, None),
    "not root": ({"root": False}, {}, "needs root"),
    "no systemd": ({"systemd": False}, {}, "does not run systemd"),
    "another architecture": ({"machine": "riscv64"}, {}, "This host is riscv64"),
    "named localhost": ({"hostname": "localhost.localdomain"}, {}, "a name of its own"),
    "a host name that is no node name": ({"hostname": "my_host"}, {}, "set kube_node_name"),
    "a host name in capitals": ({"hostname": "N1"}, {}, None),
    "a clock at the limit": ({"clock_offset": 30}, {}, None),
    "a clock ahead": ({"clock_offset": 31}, {}, "31 s ahead of"),
    "a clock behind": ({"clock_offset": -3600}, {}, "3600 s behind"),
    "a skipped check": ({"clock_offset": 3600}, {"preflight_skip": "clock"}, None),
    "one CPU": ({"cpus": 1}, {}, "this host has 1 and 2048 MiB"),
    "little memory": ({"memory": 1699 * MIB}, {}, "this host has 2 and 1699 MiB"),
    "cgroup v1 while the kubelet takes it": (CGROUP_V1, {}, None),
    "cgroup v1 once it does not": (CGROUP_V1, NEWER, "does not start on this host's cgroup v1"),
    "cgroup v1 on request": (CGROUP_V1, {**NEWER, "kubelet_config": {"failCgroupV1": "no"}}, None),
    "one disk holds the sum": (disks((1, 1400), (1, 1400)), {}, "has 1400 MiB free and needs 1424"),
    "two disks hold a part each": (disks((1, 400), (2, 1024)), {}, None),
    "programs that are there need no room": ({**disks((1, 9), (1, 9)), "binaries": [paths.KUBELET]}, {}, None),
    "a taken port": ({"listeners": {"6443": "haproxy"}}, {}, "Port 6443 is in use by haproxy"),
    "swap that may be turned off": ({"swap": ["/etc/fstab"]}, {}, None),
    "swap that may not": ({"swap": ["/etc/fstab"]}, {"swap": "refuse"}, "now or at boot: /etc/fstab"),
    "a later sysctl file": (FORWARDING_OFF, {}, "zz.conf sets net.ipv4.ip_forward to 0 at boot"),
    "a name of 63 characters": ({"hostname": "n" * 63}, {}, None),
    "a name of 64": ({"hostname": "n" * 64}, {}, "has 64 characters. It becomes the value of the label"),
    "a long name that is given": ({}, {"node_name": "n." * 40 + "n"}, "kube_node_name: n.n."),
    "a short name for a long one": ({"hostname": "n" * 64}, {"node_name": "n1"}, None),
    "an MTU that IPv4 takes": ({}, {"cni_mtu": 576}, None),
    "an MTU that IPv6 does not": ({}, {"cni_mtu": 1279, **DUAL}, "kube_cni_mtu: 1279 is below the 1280 that IPv6"),
    "an MTU above the link's": ({}, {"cni_mtu": 1501}, "kube_cni_mtu: 1501 is above the 1500 of eno1"),
    "jumbo frames": ({"addresses": [address("10.0.0.5/24", mtu=9000)]}, {"cni_mtu": 9000}, None),
    "an MTU that nothing uses": ({}, {"cni_mtu": 9000, "cni": "external"}, None),
    "a read-only disk": (on(paths.BIN_DIR, read_only=True), {}, "/usr/local/bin is on a read-only file system"),
    "noexec under the plugins": (on(paths.CNI_BIN_DIR, noexec=True), {}, "/opt/cni/bin is on a file system mounted"),
    "noexec under links": (on(paths.CNI_BIN_DIR, noexec=True), {"cni_multicall_binary": "/bin/cni"}, None),
    "noexec under data": (on(paths.KUBELET_DIR, noexec=True), {}, None),
    "a file for a directory": (on(paths.CNI_BIN_DIR, file_in_the_way="/opt/cni"), {}, "/opt/cni is a file"),
    "no inodes left": (on(paths.STATE_DIR, free_inodes=3), {}, "has 3 free inodes and needs 50"),
    "inodes made on demand": (on(paths.KUBELET_DIR, inodes=0, free_inodes=0), {}, None),
    "no room for etcd": (on(paths.ETCD_DIR, free=100), {}, "/var/lib/etcd has 100 MiB free and needs 200"),
    "disk pressure": (NEARLY_FULL, {}, "has 9% left, and the kubelet admits no pod while nodefs.available is below"),
    "a lower threshold": (NEARLY_FULL, evicting("5%"), None),
    "a lower one by flag": (NEARLY_FULL, {"kubelet_extra_args": {"eviction-hard": "nodefs.available<8Gi"}}, None),
    "a threshold in bytes": (NEARLY_FULL, evicting("9Gi"), "nodefs.available is below 9Gi"),
    "inode pressure": (on(paths.KUBELET_DIR, free_inodes=4000), {}, "nodefs.inodesFree is below 5%"),
    "forwarding turned off": ({}, sysctl("net.ipv4.ip_forward", 0), "net.ipv4.ip_forward = 0 cuts off"),
    "the same by its other name": ({}, sysctl("net/ipv4/conf/all/forwarding", 0), "forwarding = 0 cuts off"),
    "forwarding turned on twice": ({}, sysctl("net.ipv4.ip_forward", 1), None),
    "a bridge that bypasses the rules": ({}, sysctl(BRIDGE_CALLS, 0), "bridge-nf-call-iptables = 0 cuts off"),
    "no bridge to bypass them": ({}, sysctl(BRIDGE_CALLS, 0, cni="cilium"), None),
    "IPv6 turned off": ({}, sysctl("net.ipv6.conf.all.disable_ipv6", 1, **DUAL), "disable_ipv6 = 1 cuts off"),
    "IPv6 turned off and unused": ({}, sysctl("net.ipv6.conf.all.disable_ipv6", 1), None),
    "no such sysctl": (kernel(absent=["vm.no"], unloaded=["br_netfilter"]), sysctl("vm.no", 1), "is not a sysctl of"),
    "one that a module brings": (
        kernel(absent=[BRIDGE_CALLS], unloaded=["br_netfilter"]),
        sysctl(BRIDGE_CALLS, 1),
        None,
    ),
    "one that a module may bring": (kernel(absent=["net.sctp.a"], unloaded=["sctp"]), sysctl("net.sctp.a", 1), None),
    "a read-only sysctl": (kernel(read_only=["fs.file-nr"]), sysctl("fs.file-nr", 1), "it is read-only"),
    "no such module": (kernel(unavailable=["no"]), {"host_kernel_modules": "no"}, "has the module no, which the"),
    "a module that a package may bring": (kernel(unavailable=["zfs"]), {"host_packages": "zfs-dkms"}, None),
    "a module that EL has apart": (kernel(unavailable=["br_netfilter"]), {"os_family": "el"}, None),
    "a static pod": (left(manifests=["/m/old.yaml"]), {}, "would run /m/old.yaml as static pods"),
    "a static pod that is meant": (left(manifests=["/m/kube-vip.yaml"]), {"preflight_skip": "leftovers"}, None),
    "an old certificate": (left(credentials=["/pki/apiserver.crt"]), {}, "is no node, yet has /pki/apiserver.crt"),
    "k3s": (left(units=["k3s.service"]), {}, "systemctl disable --now k3s.service"),
    "another pod network": (left(interfaces=["flannel.1"]), {}, "has left the interfaces flannel.1"),
    "the pod network that is meant": (left(interfaces=["flannel.1"]), {"cni": "external"}, None),
    "a disk of its own for etcd": (left(in_etcd_directory=["/e/lost+found"]), {}, "Move /e/lost+found away"),
    "one that kubeadm is told of": (
        left(in_etcd_directory=["/e/lost+found"]),
        {"kubeadm_ignore_preflight_errors": "DirAvailable--var-lib-etcd"},
        None,
    ),
    "only a link-local resolver": ({"nameservers": {ETC: ["fe80::1%eth0"]}}, {}, "/etc/resolv.conf has fe80::1%eth0"),
    "a real one that pods are not given": ({"nameservers": {ETC: ["fe80::1"] * 3 + REAL}}, {}, "No resolver file"),
    "a resolver at 0.0.0.0": ({"nameservers": {ETC: ["0.0.0.0"]}}, {}, "No resolver file"),
    "a virtual IP that is the router": (routed("default"), {"api_vip": "10.0.0.1"}, "not a free address"),
    "a virtual IP that is the broadcast address": ({}, {"api_vip": "10.0.0.255"}, "not a free address"),
    "a CNI config that sorts first": ({"cni_before_ours": ["/a/05-x.conf"]}, {}, "/a/05-x.conf sorts before"),
    "one that may be moved": ({"cni_before_ours": ["/a/05-x.conf"]}, {"cni_move_conflicts": True}, None),
    "only a loopback resolver": ({"nameservers": {ETC: STUB}}, {}, "/etc/resolv.conf has 127.0.0.53"),
    "no resolver file": ({"nameservers": {}}, {}, "there is none"),
    "a resolver file that is missing": ({}, {"resolv_conf": "/etc/own"}, "/etc/own does not exist"),
    "a route into the pods' range": (routed("10.244.8.0/22"), {}, "route 10.244.8.0/22 via 10.0.0.1 dev eno1"),
    "a route to one Service address": (routed("10.96.0.7"), {}, "kube_service_subnets: 10.96.0.0/16 overlaps"),
    "the default route": (routed("default"), {}, None),
    "a VPN's half of it": (routed("0.0.0.0/1"), {}, None),
    "a route of an earlier life": (routed("10.244.1.0/24", "cni0"), {}, None),
    "a route of the other family": (routed("::/64"), {}, None),
    "pods among the Services": ({}, {"pod_subnets": "10.96.0.0/12"}, "overlaps kube_service_subnets"),
    "unlike families": ({}, {"pod_subnets": "fd00:1::/56", "service_subnets": "10.96.0.0/16"}, "same IP families"),
    "a family against the subnets": ({}, {"ip_family": "ipv6", "pod_subnets": "10.8.0.0/16"}, "does not fit"),
    "too few pod CIDRs": ({}, {"pod_subnets": "10.8.0.0/23"}, "room for 2 nodes with a /24 each, not 3"),
    "a smaller node mask makes room": (
        {},
        {"pod_subnets": "10.8.0.0/23", **node_mask("node-cidr-mask-size", "26")},
        None,
    ),
    "too many pod CIDRs": ({}, {"pod_subnets": "fd00:1::/40"}, "at most a /48"),
    "too many Services": ({}, {"service_subnets": "fd00:96::/64"}, "between a /108 and a /124"),
    "too few Services": ({}, {"service_subnets": "10.96.0.0/29"}, "between a /12 and a /28"),
    "a proxy mode that is too new": ({}, {"version": "1.30.3", "proxy_mode": "nftables"}, "no stable nftables"),
}


@rows(("facts", "variables", "problem"), HOSTS)
def test_a_first_control_plane_is_checked(facts, variables, problem):
    assert_only(first(facts=facts, **variables).problems, problem)


def test_a_worker_may_be_small():
    assert plan({"cpus": 1, "memory": 512 * MIB}).problems == []


def test_a_member_is_not_refused_for_its_own_ports_and_routes():
    assert plan({"listeners": {"10250": "kubelet"}, **routed("10.244.1.0/24")}, member()).problems == []


WORKING = {
    "its programs are on a read-only disk": (on(paths.BIN_DIR, read_only=True, free=0), {}),
    "its disk is under pressure, which a run may cure": (NEARLY_FULL, {}),
    "it has static pods": (left(manifests=["/m/own.yaml"], credentials=["/pki/apiserver.crt"]), {}),
    "its network needs no bridge": ({}, sysctl(BRIDGE_CALLS, 0, cni="external")),
}


@rows(("facts", "variables"), WORKING)
def test_a_member_is_not_refused_for_what_only_stops_a_new_host(facts, variables):
    assert plan(facts, member(), **variables).problems == []


def test_the_ca_of_another_cluster_is_refused_and_a_ca_for_a_new_one_is_not():
    other = probes.blank(ca_hashes=["sha256:" + "0" * 64])
    assert_only(plan(enrolment=other).problems, "ca.crt is the CA of another cluster")
    assert first(enrolment=other).problems == []


def on_link(to):
    return {"to": to, "via": None, "interface": "eno1"}


ALONE = {"addresses": [address("10.0.0.5/32")], "routes": [on_link("10.0.0.1"), *routed("default")["routes"]]}
NEIGHBOURS = {
    "a peer on the link": ({}, "10.0.0.9", {}, None),
    "a peer behind a router": (
        routed("10.1.0.0/24"),
        "10.1.0.9",
        {},
        "no link to cp1 (10.1.0.9). It is on 10.0.0.0/24",
    ),
    "a /32 with an on-link gateway": (ALONE, "10.0.0.9", {}, "no link to cp1 (10.0.0.9)"),
    "a /32 with a route to the peer": ({**ALONE, "routes": [on_link("10.0.0.9")]}, "10.0.0.9", {}, None),
    "a /32 whose peers are not known": (ALONE, None, {}, "this host's 10.0.0.5/32 has no neighbours"),
    "a /32 with another CNI": (ALONE, "10.0.0.9", {"cni": "external"}, None),
}


@rows(("facts", "peer", "variables", "problem"), NEIGHBOURS)
def test_a_new_node_needs_a_link_to_the_others(facts, peer, variables, problem):
    nodes = {"cp1": probes.node(ips=[peer], machine_id="id-cp1")} if peer else {}
    assert_only(plan(facts, within=probes.cluster(nodes=nodes), **variables).problems, problem)


def test_a_first_node_may_have_no_neighbours_until_another_comes():
    lone, new = first(facts=ALONE), plan({"hostname": "n2", "addresses": [address("10.0.0.6/24")]})
    assert lone.problems == []
    nodes = {each.node.spec.name: each.summary() for each in (lone, new)}
    found = fleet.problems(nodes, probes.new_cluster(), {}, enrols=True)
    (problem,) = [text for text in found if "no link" in text]
    assert problem.startswith("n1: ")
    assert "no link to n2 (10.0.0.6)" in problem


LIVE_SUBNETS = {
    "unset ones are the cluster's": ("10.8.0.0/16", None, ["10.8.0.0/16"], None),
    "they cannot change": ("10.8.0.0/16", "10.9.0.0/16", ["10.8.0.0/16"], "is not the cluster's 10.8.0.0/16"),
    "a spelling is no change": ("10.8.0.1/16", "10.8.0.0/16", ["10.8.0.0/16"], None),
}


@rows(("in_use", "given", "expected", "problem"), LIVE_SUBNETS)
def test_the_subnets_of_a_live_cluster(in_use, given, expected, problem):
    networking = {"podSubnet": in_use, "serviceSubnet": "10.96.0.0/16"}
    planned = plan(within=probes.cluster(configuration={"networking": networking}), pod_subnets=given)
    assert planned.node.spec.pod_subnets == expected
    assert_only(planned.problems, problem)


def test_router_advertisements_are_kept_before_forwarding_is_turned_on():
    keys = list(needs.sysctls(first(facts={"kernel_ra_interfaces": ["eno1.7"]}, ip_family="dual").node.spec))
    assert keys.index("net/ipv6/conf/eno1.7/accept_ra") < keys.index("net.ipv6.conf.all.forwarding")


def test_an_ipv4_cluster_leaves_ipv6_alone():
    assert "ipv6" not in str(needs.sysctls(first(facts={"kernel_ra_interfaces": ["eno1"]}).node.spec))


def test_only_a_control_plane_with_its_own_etcd_opens_its_ports():
    external = first(etcd_external={"endpoints": ["https://etcd.test:2379"]}, api_port=443)
    worker, stacked, outside = (set(needs.firewall(p.node.spec).ports) for p in (plan(), first(), external))
    assert (stacked - worker, outside - worker) == ({"6443/tcp", "2379-2380/tcp"}, {"443/tcp"})


def test_a_proxy_leaves_the_cluster_direct():
    found = needs.proxy_environment(plan(http_proxy="http://proxy.test:3128", no_proxy=".corp.test").node.spec)
    assert found["https_proxy"] == "http://proxy.test:3128"
    assert {"api.test", "10.0.0.0/24", "10.244.0.0/16", "10.96.0.0/16", ".corp.test"} < {*found["no_proxy"].split(",")}


@pytest.mark.parametrize(
    ("variables", "lines"),
    [
        ({"api_vip": "10.0.0.244"}, ["10.0.0.244/32", "virtual_router_id 255", "own='10.0.0.5:6443'"]),
        ({"api_vip": "10.0.0.245"}, ["virtual_router_id 1\n"]),
        ({"api_vip": "10.0.0.2", "api_vip_router_id": 7}, ["virtual_router_id 7\n", "interface eno1"]),
        ({"api_vip": "fd00::2", "ip_family": "ipv6"}, ["fd00::2/128 preferred_lft 0", "own='[fd00::5]:6443'"]),
    ],
    ids=["the highest router id", "the lowest", "a given one", "IPv6"],
)
def test_keepalived_watches_its_own_api_server(variables, lines):
    config = "".join(file.content for file in vip.render(first(**variables).node.spec))
    assert [line for line in lines if line not in config] == []


CILIUM_OPTIONS = {
    "good ones, as text": ("ipam_mode=Kubernetes,encryption_key=3", None),
    "a misspelt option": ({"ipam": "eni"}, "kube_cilium_node: ipam. Supported parameters"),
    "an unknown mode": ({"ipam_mode": "pool"}, "kube_cilium_node: value of ipam_mode must be one of"),
    "a bad address": ({"router_ips": "10.0.0.300"}, "kube_cilium_node: router_ips: '10.0.0.300'"),
    "a fact of another mode": ({"cloud_facts": {"vpc_id": "v"}}, "kube_cilium_node: cloud_facts.vpc_id: 'v' has no"),
    "another plugin's netconf": ({"netconf": {"plugins": []}}, "kube_cilium_node: netconf: Its plugins have none"),
}


@rows(("options", "problem"), CILIUM_OPTIONS)
def test_the_options_for_cilium_are_checked_with_the_plan(options, problem):
    assert_only(plan(cni="cilium", cilium_node=options).problems, problem)
