"""cilium_kvstore_node against a real etcd with mutual TLS. etcdctl plays Cilium's side."""

import base64
import json
from functools import partial

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.cilium.kvstore import ARGUMENT_SPEC, register
from ansible_collections.baremetal.kube.plugins.module_utils.unknown import UNKNOWN
from support import loopback, modules, pki
from support.cilium import WIREGUARD_KEY, Etcd, Front, run_step

V4, V6 = "10.244.1.0/24", "fd00:1::/64"
PACKED_V4 = {"IP": "10.244.1.0", "Mask": "////AA=="}
PACKED_V6 = {"IP": "fd00:1::", "Mask": "//////////8AAAAAAAAAAA=="}
PACKED_OTHER = {"IP": "10.11.0.0", "Mask": "//8AAA=="}
REPLY = {"Cluster": "far", "ClusterID": 7, "NodeIdentity": 4242, "Labels": {"app": "vm"}, "IPAddresses": None}

run = partial(run_step, register, ARGUMENT_SPEC)


class Key:
    def __init__(self, etcd, name):
        self.name = name
        self._etcdctl = etcd.etcdctl

    def entry(self):
        return self._etcdctl("get", self.name).get("kvs", [None])[0]

    def get(self):
        entry = self.entry()
        return entry and json.loads(base64.b64decode(entry["value"]))

    def put(self, value, *flags):
        self._etcdctl("put", self.name, json.dumps(value), *flags)


@pytest.fixture(scope="module")
def etcd(tmp_path_factory):
    with Etcd(tmp_path_factory.mktemp("etcd")).running() as server:
        yield server


@pytest.fixture
def own(etcd, node_name):
    return {**etcd.options, "node_name": node_name, "interval": 0.02, "timeout": 30}


@pytest.fixture
def published(etcd, node_name):
    return Key(etcd, f"cilium/state/nodes/v1/default/{node_name}")


@pytest.fixture
def asked(etcd, node_name):
    return Key(etcd, f"cilium/state/noderegister/v1/{node_name}")


@pytest.fixture
def front(etcd, own, tmp_path):
    """Sends the requests of `own` through a front."""
    front = Front(etcd.client)
    with loopback.serving(front, etcd.serving.server_context(tmp_path)) as port:
        own["endpoints"] = [f"https://127.0.0.1:{port}"]
        yield front


def test_defaults_are_those_of_the_agent():
    names = ("join", "timeout", "interval", "join_timeout", "join_tries")
    assert [ARGUMENT_SPEC[name]["default"] for name in names] == [False, 900, 1, 90, 50]


def test_publishes_what_check_mode_predicted_once(own, published, asked):
    options = {
        **own,
        "tls_server_name": "etcd.test",
        "cluster_id": 3,
        "labels": {"rack": 1},
        "internal_ips": ["10.0.0.5"],
        "router_ips": ["10.244.1.1"],
        "health_ips": ["10.244.1.4"],
        "pod_cidrs": [V6, V4, "10.11.0.0/16"],
        "encryption_key": 2,
        "wireguard_public_key": WIREGUARD_KEY,
        "ipv4_service_range": "10.96.0.0/12",
    }
    plan = run(check=True, **options)
    assert published.get() is None
    assert run(**options) == plan
    assert json.loads(plan["diff"][0]["after"]) == published.get() == plan["node"]
    assert plan["node"] == {
        "Name": own["node_name"],
        "Cluster": "default",
        "ClusterID": 3,
        "IPAddresses": [{"Type": "InternalIP", "IP": "10.0.0.5"}, {"Type": "CiliumInternalIP", "IP": "10.244.1.1"}],
        "IPv4AllocCIDR": PACKED_V4,
        "IPv4SecondaryAllocCIDRs": [PACKED_OTHER],
        "IPv4HealthIP": "10.244.1.4",
        "IPv6AllocCIDR": PACKED_V6,
        "IPv6SecondaryAllocCIDRs": None,
        "IPv6HealthIP": "",
        "Source": "local",
        "EncryptionKey": 2,
        "Labels": {"rack": "1"},
        "NodeIdentity": 1,
        "WireguardPubKey": WIREGUARD_KEY,
    }
    assert plan["local_config"] == {
        "ipv4_primary_cidr": V4,
        "ipv4_secondary_cidrs": ["10.11.0.0/16"],
        "ipv6_primary_cidr": V6,
        "ipv6_secondary_cidrs": [],
        "auxiliary_prefixes": ["10.96.0.0/12"],
        "enable_local_node_route": True,
    }
    for again in (options, own, {**options, "authoritative": True}):
        assert not run(**again)["changed"]
    assert (published.entry()["version"], asked.get()) == (1, None)


def test_a_playbook_runs_it(own, tmp_path):
    task = {"baremetal.kube.cilium_kvstore_node": {**own, "pod_cidrs": [V4]}}
    output = modules.playbook(tmp_path, [task, task], "--diff")
    assert '+    "Mask": "////AA=="' in output
    assert "ok=2    changed=1" in output


def test_only_a_new_primary_cidr_warns(own):
    assert not run(pod_cidrs=[V4], **own)["warnings"]
    assert not run(pod_cidrs=[V4, "10.11.0.0/16", V6], **own)["warnings"]
    warning = run(pod_cidrs=["10.11.0.0/16", V4], **own)["warnings"]
    assert f"from {V4} to 10.11.0.0/16. Cilium needs restarting" in warning


def test_a_disabled_family_has_no_cidrs(own):
    result = run(pod_cidrs=[V4, V6], enable_ipv6=False, **own)
    assert (result["node"]["IPv6AllocCIDR"], result["local_config"]["ipv6_primary_cidr"]) == (None, None)


@pytest.mark.parametrize(
    "options", [{"enable_local_node_route": False}, *({"ipam_mode": mode} for mode in ("eni", "azure", "alibabacloud"))]
)
def test_local_route_is_off(own, options):
    assert run(check=True, **options, **own)["local_config"]["enable_local_node_route"] is False


def test_an_agent_that_writes_first_keeps_its_fields_and_its_lease(etcd, own, front, published):
    lease = etcd.etcdctl("lease", "grant", "600")["ID"]
    theirs = {"Name": own["node_name"], "Cluster": "default", "BootID": "b", "IPv4AllocCIDR": PACKED_V4}
    rivals = [theirs, {**theirs, "IPv4HealthIP": "10.244.1.4"}]

    def meddle(_, path):
        if path.endswith("txn") and rivals:
            published.put(rivals.pop(0), f"--lease={lease:x}")

    front.meddle = meddle
    assert run(encryption_key=5, **own)["actions"] == [f"update {published.name}"]
    assert published.get() == {**theirs, "IPv4HealthIP": "10.244.1.4", "EncryptionKey": 5}
    assert published.entry()["lease"] == lease
    node = run(authoritative=True, **own)["node"]
    assert [node[key] for key in ("BootID", "IPv4AllocCIDR", "IPv4HealthIP", "EncryptionKey")] == ["b", None, "", 0]


@pytest.mark.parametrize("value", ["text", {"Labels": []}, {"IPv4AllocCIDR": {"IP": "10.0.0.0", "Mask": "/wD/AA=="}}])
def test_a_foreign_value_is_replaced_only_with_authority(own, published, value):
    published.put(value)
    assert "does not hold a Cilium node" in run(fails=True, **own)["msg"]
    assert run(authoritative=True, **own)["node"] == published.get()


def test_an_outage_is_outlasted(own, front, published):
    faults = [b"", loopback.reply(503), None, b""]
    front.meddle = lambda *_: faults.pop(0) if faults else None
    assert run(**own)["actions"] == [f"create {published.name}"]
    assert published.get()


def test_a_dead_member_is_skipped_and_a_dead_cluster_given_up(etcd, own):
    with loopback.serving(lambda _: None) as port:
        dead = f"https://127.0.0.1:{port}"
        result = run(fails=True, **{**own, "endpoints": [dead], "timeout": 0.1})
        assert "Gave up after 0.1 s" in result["msg"]
        assert f"Cannot reach etcd {dead}" in result["msg"]
        assert not result["changed"]
        assert run(**{**own, "endpoints": [dead, etcd.url], "timeout": 5})["changed"]


@pytest.mark.parametrize("side", ["server", "client"])
def test_a_rejected_certificate_is_not_retried(own, tmp_path, side):
    stranger, path = pki.Authority(), tmp_path / "stranger.pem"
    if side == "server":
        path.write_text(stranger.certificate)
        own["ca_file"] = path
    else:
        own["cert_file"] = own["key_file"] = stranger.issue("cilium").write(path)
    message = run(fails=True, **own)["msg"]
    assert message.startswith("Cannot reach etcd")
    assert "TLS" in message


def test_a_missing_gateway_is_named(own, front):
    front.meddle = lambda *_: loopback.reply(404, "404 page not found")
    assert "--enable-grpc-gateway" in run(fails=True, **own)["msg"]


@pytest.mark.parametrize("ignored", [0, 2], ids=["prompt", "late"])
def test_the_reply_to_a_join_overrides_the_options(etcd, own, front, asked, published, ignored):
    seen = []

    def respond(_, path):
        if path.endswith("range") and not seen and (asked.entry() or {}).get("version", 0) > ignored:
            seen.append(asked.get())
            asked.put({**seen[0], **REPLY, "IPv4AllocCIDR": PACKED_OTHER})

    front.meddle = respond
    options = {**own, "join": True, "join_timeout": 0.2, "labels": {"a": "b"}, "cluster_id": 1, "pod_cidrs": [V4, V6]}
    result = run(**options)
    assert seen == [{"Name": own["node_name"], "Source": "local"}]
    assert result["key"] == f"cilium/state/nodes/v1/far/{own['node_name']}"
    node = Key(etcd, result["key"]).get()
    assert node == {**node, **REPLY, "IPAddresses": [], "IPv4AllocCIDR": PACKED_OTHER, "IPv6AllocCIDR": PACKED_V6}
    assert published.get() is None
    front.meddle = lambda *_: None
    assert not run(**options)["changed"]
    assert not run(check=True, **options)["changed"]


def test_a_request_never_overwrites_a_reply(own, front, asked):
    front.meddle = lambda _, path: asked.put(REPLY) if path.endswith("txn") else None
    assert run(join=True, **own)["node"]["NodeIdentity"] == 4242
    assert asked.get() == REPLY


def test_a_join_without_a_reply_fails_cleanly(own, asked, published):
    result = run(fails=True, join=True, join_timeout=0.05, join_tries=3, **own)
    assert "Gave up after 3 attempts to join the cluster" in result["msg"]
    assert "CiliumExternalWorkload" in result["msg"]
    assert (result["actions"], asked.entry()["version"], published.get()) == ([f"create {asked.name}"], 3, None)


@pytest.mark.parametrize("has_files", [True, False])
def test_check_mode_does_not_ask_to_join(own, asked, tmp_path, has_files):
    if not has_files:
        own["key_file"] = tmp_path / "later.key"
    plan = run(check=True, join=True, **own)
    assert (len(plan["actions"]), plan["local_config"]["ipv4_primary_cidr"], asked.get()) == (2, UNKNOWN, None)


def test_all_problems_are_reported_together(own, tmp_path):
    bad = {
        "endpoints": ["http://127.0.0.1:1"],
        "key_file": tmp_path / "none",
        "cert_file": own["key_file"],
        "cluster_name": "a/b",
        "cluster_id": 512,
        "labels": {"a b": "c"},
        "enable_ipv4": False,
        "ipv4_service_range": "automatic",
        "ipv6_service_range": V4,
        "timeout": -1,
        "join_tries": 0,
    }
    message = run(fails=True, enable_ipv6=False, **{**own, **bad})["msg"]
    assert {line[2:].partition(":")[0] for line in message.splitlines()[1:]} == set(bad)
