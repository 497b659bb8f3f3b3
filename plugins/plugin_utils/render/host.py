"""What a node needs from its operating system."""

from __future__ import annotations

from ...module_utils.host.firewall import Openings
from ...module_utils.resources import balancer
from ...module_utils.resources.order import ORDER
from ...module_utils.resources.pod_network import BRIDGE
from ...module_utils.resources.vip import holds_vip
from ...module_utils.unknown import UNKNOWN
from ..settings.variables import Settings
from ..spec import NodeSpec

_IPVS_MODULES = ("ip_vs", "ip_vs_rr", "ip_vs_wrr", "ip_vs_sh", "nf_conntrack")
_POD_INTERFACES = {"bridge": [BRIDGE], "cilium": ["cilium_host", "lxc+"]}


def programs(spec: NodeSpec) -> list[str]:
    needed = ["conntrack", "iptables", "modprobe", "nft", "openssl"]
    if spec.settings.proxy_mode == "ipvs":
        needed += ["ipset", "ipvsadm"]
    return needed + [name for resource in ORDER for name in resource.programs(spec)]


def kernel_modules(settings: Settings) -> list[str]:
    ipvs = _IPVS_MODULES if settings.proxy_mode == "ipvs" else ()
    return list(dict.fromkeys(["overlay", "br_netfilter", *ipvs, *settings.host_kernel_modules]))


def sysctls(spec: NodeSpec) -> dict[str, str]:
    return own_sysctls(spec) | spec.settings.host_sysctls


def own_sysctls(spec: NodeSpec) -> dict[str, str]:
    wanted = {"net.ipv4.ip_forward": "1", "net.bridge.bridge-nf-call-iptables": "1"}
    if 6 in spec.families:
        # First, because a host that forwards drops the routes from router advertisements unless this is 2.
        wanted |= {f"net/ipv6/conf/{name}/accept_ra": "2" for name in spec.kernel_ra_interfaces}
        wanted |= {
            "net.ipv6.conf.all.forwarding": "1",
            "net.ipv6.conf.default.forwarding": "1",
            "net.bridge.bridge-nf-call-ip6tables": "1",
        }
    return wanted


def listening_ports(settings: Settings, control_plane: bool) -> list[int]:
    """The TCP ports that must be free on a new node."""
    etcd = [] if settings.etcd_external else [2379, 2380]
    own = [settings.api_port, 10257, 10259, *etcd] if control_plane else []
    return [10248, 10250, *own, *([balancer.PORT] if settings.api_local_balancer else [])]


def firewall(spec: NodeSpec) -> Openings:
    ports = ["10250/tcp", "10256/tcp", "30000-32767/tcp", "30000-32767/udp"]
    if spec.settings.cni == "cilium":
        # Health checks, Hubble, VXLAN, Geneve and WireGuard.
        ports += ["4240/tcp", "4244/tcp", "8472/udp", "6081/udp", "51871/udp"]
    if spec.control_plane:
        ports.append(f"{spec.settings.api_port}/tcp")
        if not spec.settings.etcd_external:
            ports.append("2379-2380/tcp")
    pod_interfaces = _POD_INTERFACES.get(spec.settings.cni, [])
    return Openings(ports, spec.pod_subnets, holds_vip(spec), spec.interface, spec.ips, pod_interfaces)


def proxy_environment(spec: NodeSpec) -> dict[str, str]:
    """The proxy variables, with every address of the cluster left direct."""
    settings = spec.settings
    proxies = {"http_proxy": settings.http_proxy, "https_proxy": settings.https_proxy or settings.http_proxy}
    if not any(proxies.values()):
        return {}
    direct = ["localhost", "127.0.0.1", "::1", ".svc", f".{settings.dns_domain}"]
    if UNKNOWN not in spec.endpoint:
        direct.append(spec.endpoint_host)
    direct += [*spec.networks, *spec.pod_subnets, *spec.service_subnets, *settings.no_proxy]
    return {name: url for name, url in proxies.items() if url} | {"no_proxy": ",".join(dict.fromkeys(direct))}
