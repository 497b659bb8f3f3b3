"""cilium_kvstore_node against a real etcd with mutual TLS and no JSON gateway. etcdctl plays Cilium's side."""

import base64
import json
from functools import partial

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.cilium.kvstore import ARGUMENT_SPEC, register
from ansible_collections.baremetal.kube.plugins.module_utils.unknown import UNKNOWN
from support import loopback, modules, pki
from support.cilium import WIREGUARD_KEY, run_step
from support.etcd import Etcd, Front

V4, V6 = "10.244.1.0/24", "fd00:1::/64"
PACKED_V4 = {"IP": "10.244.1.0", "Mask": "////AA=="}
PACKED_V6 = {"IP": "fd00:1::", "Mask": "//////////8AAAAAAAAAAA=="}
PACKED_OTHER = {"IP": "10.11.0.0", "Mask": "//8AAA=="}
PASSWORD = "etcd-Secret-1"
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
    with Etcd(tmp_path_factory.mktemp("etcd")) as server:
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
    front = Front(etcd)
    with loopback.serving(front, etcd.members[0].serving.server_context(tmp_path)) as port:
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

    def meddle(method):
        if method == "Txn" and rivals:
            published.put(rivals.pop(0), f"--lease={lease:x}")

    front.meddle = meddle
    assert run(encryption_key=5, **own)["actions"] == [f"update {published.name}"]
    assert published.get() == {**theirs, "IPv4HealthIP": "10.244.1.4", "EncryptionKey": 5}
    assert published.entry()["lease"] == lease
    node = run(authoritative=True, **own)["node"]
    assert [node[key] for key in ("BootID", "IPv4AllocCIDR", "IPv4HealthIP", "EncryptionKey")] == ["b", None, "", 0]


NO_CIDRS = [{"IP": "10.0.0.0", "Mask": "/wD/AA=="}, "10.0.0.0", "10.0.0.0/33"]


@pytest.mark.parametrize("value", ["text", {"Labels": []}, *({"IPv4AllocCIDR": cidr} for cidr in NO_CIDRS)])
def test_a_foreign_value_is_replaced_only_with_authority(own, published, value):
    published.put(value)
    assert "does not hold a Cilium node" in run(fails=True, **own)["msg"]
    assert run(authoritative=True, **own)["node"] == published.get()


def test_an_outage_is_outlasted(own, front, published):
    faults = [b"", loopback.reply(503), None, b""]
    front.meddle = lambda *_: faults.pop(0) if faults else None
    assert run(**own)["actions"] == [f"create {published.name}"]
    assert faults == []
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


def test_cidrs_as_text_are_read_and_stay_text(own, published):
    theirs = {"Name": own["node_name"], "Cluster": "default", "IPv4AllocCIDR": V4, "IPv6AllocCIDR": ""}
    published.put({**theirs, "IPv4SecondaryAllocCIDRs": [PACKED_OTHER, "10.12.0.0/16"]})
    found = run(**own)
    assert (found["changed"], found["local_config"]["ipv4_primary_cidr"]) == (False, V4)
    assert found["local_config"]["ipv4_secondary_cidrs"] == ["10.11.0.0/16", "10.12.0.0/16"]
    assert not run(pod_cidrs=[V4, "10.11.0.0/16", "10.12.0.0/16"], **own)["changed"]
    run(pod_cidrs=[V4, V6], **own)
    assert published.get() == {**theirs, "IPv4SecondaryAllocCIDRs": None, "IPv6AllocCIDR": V6}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """An etcd with user authentication. The user cilium may write Cilium's state, and the user guest nothing."""
    with Etcd(tmp_path_factory.mktemp("guarded")) as server:
        for command in (
            "user add root --no-password",
            "user grant-role root root",
            "user add guest --no-password",
            f"user add cilium --new-user-password={PASSWORD}",
            "role add state",
            "role grant-permission state readwrite cilium/state/ --prefix",
            "user grant-role cilium state",
            "auth enable",
        ):
            server.members[0].await_success(*command.split())
        yield server


@pytest.fixture
def certified(guarded, node_name, tmp_path):
    def options(user):
        pem = guarded.authority.issue(user).write(tmp_path / f"{user}.pem")
        return {**guarded.options, "cert_file": pem, "key_file": pem, "node_name": node_name, "timeout": 30}

    return options


def test_the_certificate_names_the_user(guarded, certified):
    message = run(fails=True, **certified("guest"))["msg"]
    assert message.startswith(f"At etcd {guarded.url}: Range was refused: etcdserver: permission denied.")
    assert "may read and write under cilium/state/" in message
    result = run(**certified("cilium"))
    assert Key(guarded, result["key"]).get() == result["node"]


def test_a_password_names_the_user_and_is_not_shown(guarded, certified, tmp_path):
    options = {**certified("guest"), "username": "cilium"}
    message = run(fails=True, password="wrong-Secret", **options)["msg"]
    assert message.startswith(f"At etcd {guarded.url}: Authenticate was refused: etcdserver: authentication failed")
    given = json.loads(json.dumps({**options, "password": "{{ lookup('file', 'password') }}"}, default=str))
    (tmp_path / "password").write_text(PASSWORD)
    output = modules.playbook(tmp_path, [{"baremetal.kube.cilium_kvstore_node": given}] * 2, "--diff", "-vvv")
    assert "ok=2    changed=1" in output
    assert "Secret" not in message + output


def test_a_token_that_has_ended_is_replaced(guarded, certified, tmp_path):
    front, calls = Front(guarded), []

    def meddle(method):
        calls.append(method)
        if calls == ["Authenticate", "Range", "Txn"]:
            guarded.members[0].await_success("auth", "disable")
            guarded.members[0].await_success("auth", "enable")

    front.meddle = meddle
    with loopback.serving(front, guarded.members[0].serving.server_context(tmp_path)) as port:
        options = {**certified("guest"), "endpoints": [f"https://127.0.0.1:{port}"]}
        del options["cert_file"], options["key_file"]
        assert run(username="cilium", password=PASSWORD, **options)["changed"]
    assert calls == ["Authenticate", "Range", "Txn", "Authenticate", "Txn"]


def test_a_password_does_no_harm_where_none_is_asked_for(own):
    assert run(username="cilium", password=PASSWORD, **own)["changed"]


@pytest.mark.parametrize(
    ("given", "missing"),
    [
        ({"cert_file": None, "key_file": None}, {"cert_file", "key_file"}),
        ({"username": "cilium", "key_file": None}, {"password", "key_file"}),
        ({"password": "Secret"}, {"username"}),
    ],
)
def test_half_a_credential_is_refused(own, given, missing):
    options = {name: value for name, value in {**own, **given}.items() if value is not None}
    assert {line[2:].partition(":")[0] for line in run(fails=True, **options)["msg"].splitlines()[1:]} == missing


@pytest.mark.parametrize("ignored", [0, 2], ids=["prompt", "late"])
def test_the_reply_to_a_join_overrides_the_options(etcd, own, front, asked, published, ignored):
    seen = []

    def respond(method):
        if method == "Range" and not seen and (asked.entry() or {}).get("version", 0) > ignored:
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
    front.meddle = lambda method: asked.put(REPLY) if method == "Txn" else None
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
