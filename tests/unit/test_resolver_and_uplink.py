import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.system import resolver, uplink

HEADER = "Iface Destination Gateway Flags RefCnt Use Metric Mask MTU Window IRTT\n"
ZERO = "0" * 32


def v4(name, metric, mask="00000000", flags="0003"):
    return f"{name}\t00000000\t0100000A\t{flags}\t0\t0\t{metric}\t{mask}\t0\t0\t0\n"


def v6(name, metric, length="00", flags="00000003"):
    return f"{ZERO} {length} {ZERO} 00 {ZERO} {metric:08x} 00000001 00000000 {flags} {name}\n"


ROUTES = {
    "no routes": (4, HEADER, None),
    "the lowest metric": (4, HEADER + v4("a", 100) + v4("b", 20), "b"),
    "half of everything is no default": (4, HEADER + v4("tun0", 0, mask="00000080") + v4("a", 9), "a"),
    "a black hole": (4, HEADER + v4("*", 0, flags="0001"), None),
    "IPv6 switched off": (6, "", None),
    "the lowest IPv6 metric": (6, v6("a", 1024) + v6("b", 255) + v6("c", 1, length="40"), "b"),
    "the kernel's own reject route": (6, v6("lo", 2**32 - 1, flags="00200200"), None),
}


@pytest.mark.parametrize(("family", "table", "expected"), ROUTES.values(), ids=list(ROUTES))
def test_default_route(family, table, expected):
    assert uplink.default_route(table, family) == expected


@pytest.mark.parametrize("name", ["absent0", "lo\0", "x" * 40])
def test_mtu_of_no_interface(name):
    with pytest.raises(KubeError, match="which has lo"):
        uplink.mtu(name)


def test_nameservers():
    text = "# nameserver 10.0.0.9\r\nnameserver\t10.0.0.1 # a\r\nsearch lan\nnameserver\nnameserver fd00::1;b"
    assert resolver.nameservers(text) == ["10.0.0.1", "fd00::1"]


def test_resolved_is_found_among_processes_that_exit(tmp_path):
    for process in ("1", "2", "3", "self"):
        (tmp_path / process).mkdir()
    (tmp_path / "1/comm").write_text("systemd\n")
    assert not resolver.resolved_running(str(tmp_path))
    (tmp_path / "3/comm").write_text("systemd-resolve\n")
    assert resolver.resolved_running(str(tmp_path))


def test_unreadable_process_table(tmp_path):
    with pytest.raises(KubeError, match="Cannot tell whether systemd-resolved runs"):
        resolver.resolved_running(str(tmp_path / "none"))
