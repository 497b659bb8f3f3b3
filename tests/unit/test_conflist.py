import ipaddress
import json
import os
import signal

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.cni import conflist
from ansible_collections.baremetal.kube.plugins.module_utils.cni.subnets import pod_subnets
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.modules.cni_conflist import ARGUMENT_SPEC
from hypothesis import given
from hypothesis import strategies as st
from support import modules
from support.generated import seeded

DEFAULTS = {option: ARGUMENT_SPEC[option]["default"] for option in ("name", "bridge", "ip_masq", "cni_version")}
WANTED = conflist.render(["10.244.1.0/24"], mtu=1500, **DEFAULTS)
TEXT = conflist.encode(WANTED)

BAD_SUBNETS = {
    "none": ([], "no subnet"),
    "no length": (["10.244.1.0"], "not a CIDR"),
    "a netmask": (["10.244.1.0/255.255.255.0"], "not a CIDR"),
    "a bad octet": (["10.244.256.0/24"], "not a CIDR"),
    "host bits": (["10.244.1.1/24"], "lies in is 10.244.1.0/24"),
    "a /31": (["10.244.1.0/31"], "/30 or wider"),
    "a /127": (["fd00::/127"], "/126 or wider"),
    "a zone": (["fe80::%eth0/64"], "not a CIDR"),
    "two of a family": (["10.1.0.0/24", "10.2.0.0/24"], "at most one IPv4"),
}

OTHER_MEANINGS = {
    "cut short": TEXT[:-5],
    "empty": "",
    "a BOM": "\ufeff" + TEXT,
    "a number for a boolean": TEXT.replace('"isGateway": true', '"isGateway": 1'),
    "a fraction": TEXT.replace("1500", "1500.0"),
    "a repeated key": TEXT.replace("{", '{"name": "x",', 1),
    "an extra key": json.dumps({**WANTED, "disableCheck": True}),
    "plugins swapped": json.dumps({**WANTED, "plugins": WANTED["plugins"][::-1]}),
    "endless nesting": "[" * 100_000,
}


def test_default_conflist():
    ipam = {"type": "host-local", "ranges": [[{"subnet": "10.244.1.0/24"}]], "routes": [{"dst": "0.0.0.0/0"}]}
    bridge = {"type": "bridge", "bridge": "cni0", "isGateway": True, "ipMasq": False, "hairpinMode": True}
    assert json.loads(TEXT) == {
        "cniVersion": "1.0.0",
        "name": "baremetal",
        "plugins": [
            {**bridge, "mtu": 1500, "ipam": ipam},
            {"type": "portmap", "capabilities": {"portMappings": True}},
        ],
    }


@pytest.mark.parametrize(("values", "message"), BAD_SUBNETS.values(), ids=list(BAD_SUBNETS))
def test_bad_subnets(values, message):
    with pytest.raises(KubeError, match=message):
        pod_subnets(values)


@pytest.mark.parametrize("text", OTHER_MEANINGS.values(), ids=list(OTHER_MEANINGS))
def test_other_meanings(text):
    assert not conflist.means(text, WANTED)


def networks(within, longest):
    pairs = st.tuples(st.ip_addresses(network=within), st.integers(8, longest))
    return pairs.map(lambda pair: ipaddress.ip_network(pair, strict=False))


@seeded
@given(
    st.lists(networks("10.0.0.0/8", 30) | networks("fd00::/8", 126), min_size=1, max_size=2, unique_by=type),
    st.integers(1280, 9000),
    st.sampled_from([None, 0, 4, "\t"]),
)
def test_any_subnets_in_any_spelling_and_layout(subnets, mtu, indent):
    wanted = conflist.render(pod_subnets([net.exploded.upper() for net in subnets]), mtu=mtu, **DEFAULTS)
    read = json.loads(conflist.encode(wanted))
    ipam = read["plugins"][0]["ipam"]
    assert ipam["ranges"] == [[{"subnet": str(net)}] for net in subnets]
    assert ipam["routes"] == [{"dst": str(net.supernet(new_prefix=0))} for net in subnets]
    assert conflist.means(json.dumps(read, indent=indent, sort_keys=True), wanted)
    read["plugins"][0]["mtu"] += 1
    assert not conflist.means(json.dumps(read), wanted)


def test_loaded_before(tmp_path):
    earlier = [".hidden.json", "05-a.conf", "10-B.conflist", "10-a.conf"]
    for name in [*earlier, "10-a.conflist", "9-later.conf", "00.conflist.bak", "00.CONF", "README"]:
        (tmp_path / name).touch()
    (tmp_path / "00-directory.conf").mkdir()
    assert conflist.loaded_before(str(tmp_path / "10-a.conflist")) == [str(tmp_path / name) for name in earlier]
    assert conflist.loaded_before(str(tmp_path / "none/10-a.conflist")) == []


def test_killed_writer_leaves_nothing_that_is_loaded(tmp_path):
    path = tmp_path / "net.d/10-a.conflist"
    options = {"path": path, "pod_cidrs": ["10.244.1.0/24"]}
    modules.succeed("cni_conflist", **options, mtu=1500)
    (tmp_path / "sitecustomize.py").write_text("import os\nos.fsync = lambda _: os.kill(os.getpid(), 9)\n")
    env = {"PYTHONPATH": f"{modules.node_path()}:{tmp_path}"}
    with modules.ModuleRun("cni_conflist", **options, mtu=1400, env=env) as killed:
        assert killed.process.wait() == -signal.SIGKILL

    (leftover,) = set(os.listdir(path.parent)) - {path.name}
    assert leftover.startswith(".")
    assert not leftover.endswith(conflist.LOADED_SUFFIXES)
    assert path.read_text() == TEXT
    modules.succeed("cni_conflist", **options, mtu=1400)
    assert os.listdir(path.parent) == [path.name]
