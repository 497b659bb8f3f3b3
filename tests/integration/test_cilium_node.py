"""cilium_node against a real API server, with an old and a new CRD of Cilium's."""

import json
from functools import partial
from pathlib import Path

import pytest
import yaml
from ansible_collections.baremetal.kube.plugins.module_utils.cilium import crd, local, netconf
from ansible_collections.baremetal.kube.plugins.module_utils.cilium.node import ARGUMENT_SPEC, converge
from ansible_collections.baremetal.kube.plugins.module_utils.clients.client import Client
from ansible_collections.baremetal.kube.plugins.module_utils.unknown import UNKNOWN
from support import loopback, modules, pki
from support.apiserver import NODES
from support.cilium import WIREGUARD_KEY, Front, eventually, run_step

DATA = Path(__file__).resolve().parents[2].parent / "shared" / "data"
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
CILIUM_NODES = "/apis/cilium.io/v2/ciliumnodes"
RBAC = "/apis/rbac.authorization.k8s.io/v1"
V4, V6 = "10.244.1.0/24", "fd00:1::/64"

GROUPS = {"vpc-id": "vpc-2", "security-groups": ["sg-1"], "security-group-tags": {"a": "b"}}
SIZES = {"min-allocate": 2, "pre-allocate": 4}
THRESHOLDS = dict(zip(netconf.THRESHOLDS, (0, 16), strict=True))
NETCONF = {
    "ipam": {**SIZES, **THRESHOLDS},
    "eni": {
        **GROUPS,
        "first-interface-index": 1,
        "subnet-ids": ["s-1"],
        "subnet-tags": {"c": "d"},
        "exclude-interface-tags": {"e": "f"},
        "delete-on-termination": False,
    },
    "azure": {"interface-name": "eth1"},
    "alibaba-cloud": {**GROUPS, "cidr-block": "10.0.0.0/8", "vswitches": ["v-1"], "vswitch-tags": {"g": "h"}},
}

run = partial(run_step, converge, ARGUMENT_SPEC)


def installed(apiserver, version):
    path = DATA / f"ciliumnodes-{version}.yaml"
    if not path.exists():
        pytest.skip(f"Cilium's CRD is not at ../shared/data/{path.name}")
    admin = apiserver.admin
    admin.create(CRDS, next(filter(None, yaml.safe_load_all(path.read_text()))))
    eventually(lambda: admin.get(CILIUM_NODES) and admin.get(f"/openapi/v3{crd.GROUP}"), "the CRD")
    yield version
    admin.delete(f"{CRDS}/ciliumnodes.cilium.io")
    traces = (f"{CRDS}/ciliumnodes.cilium.io", crd.GROUP)
    eventually(lambda: not any(admin.find(trace) for trace in traces), "the CRD to go")


@pytest.fixture(scope="class", params=["v1.12", "newest"])
def version(apiserver, request):
    yield from installed(apiserver, request.param)


@pytest.fixture(scope="class")
def newest(apiserver):
    yield from installed(apiserver, "newest")


@pytest.fixture
def own(apiserver, node_name):
    """The least options for a Node that exists."""
    node = {
        "metadata": {"name": node_name, "labels": {"rack": "a"}},
        "spec": {"providerID": "azure:///Subscriptions/S/VM"},
        "status": {"addresses": [{"type": "InternalIP", "address": "10.0.0.5"}]},
    }
    apiserver.admin.create(NODES, node)
    return {"kubeconfig": apiserver.admin_kubeconfig, "node_name": node_name}


@pytest.fixture
def stored(apiserver, node_name):
    return partial(apiserver.admin.find, f"{CILIUM_NODES}/{node_name}")


@pytest.fixture
def front(apiserver, own, tmp_path):
    """Sends the requests of `own` through a front."""
    front = Front(apiserver.admin)
    with loopback.serving(front) as port:
        own["kubeconfig"] = pki.write_kubeconfig(tmp_path / "front", {"server": f"http://127.0.0.1:{port}"}, {})
        yield front


@pytest.mark.parametrize("user", ["admin", "kubelet"])
def test_missing_crd_fails_or_warns(apiserver, own, tmp_path, user):
    if user == "kubelet":
        own["kubeconfig"] = apiserver.node_kubeconfig(tmp_path / "kubelet.conf", own["node_name"])
    assert "Helm chart is not installed yet" in run(fails=True, **own)["msg"]
    result = run(on_missing_crd="warn", **own)
    assert (result["changed"], result["crd_installed"]) == (False, False)
    assert "Helm chart is not installed yet" in result["warnings"]


class TestEachCrd:
    @pytest.mark.parametrize("mode", local.MODES)
    def test_every_mode_is_valid_predicted_and_stable(self, apiserver, own, stored, version, mode):
        facts = {"instance_id": "i-1", "instance_type": "big", "availability_zone": "z", "vpc_id": "vpc-1"}
        options = {
            **own,
            "ipam_mode": mode,
            "pod_cidrs": [V6, V4],
            "health_ips": ["10.244.1.4"],
            "encryption_key": 3,
            "wireguard_public_key": WIREGUARD_KEY,
            "netconf": NETCONF,
            "cloud_facts": facts if mode in ("eni", "alibabacloud") else None,
        }
        plan = run(check=True, **options)
        assert stored() is None
        assert plan["changed"]
        assert run(**options) == plan
        first = stored()
        assert json.loads(plan["diff"][0]["after"])["spec"] == first["spec"]
        assert not run(**options)["changed"]
        assert not run(authoritative=True, **options)["changed"]
        assert stored() == first

        uid = apiserver.admin.get(f"{NODES}/{own['node_name']}")["metadata"]["uid"]
        owner = {"apiVersion": "v1", "kind": "Node", "name": own["node_name"], "uid": uid}
        assert (first["metadata"]["ownerReferences"], first["metadata"]["labels"]) == ([owner], {"rack": "a"})
        instance, cidrs = {"instance-type": "big", "availability-zone": "z"}, {"podCIDRs": [V4, V6]}
        by_mode = {
            "cluster-pool": {},
            "cluster-pool-v2": {"ipam": THRESHOLDS} if version == "v1.12" else {},
            "eni": {"instance-id": "i-1", "eni": instance | NETCONF["eni"], "ipam": cidrs | SIZES},
            "azure": {"instance-id": "/subscriptions/s/vm", "azure": NETCONF["azure"], "ipam": cidrs | SIZES},
            "alibabacloud": {
                "instance-id": "i-1",
                "alibaba-cloud": instance | NETCONF["alibaba-cloud"],
                "ipam": cidrs | {"pre-allocate": 4},
            },
        }
        assert first["spec"] == {
            "addresses": [{"type": "InternalIP", "ip": "10.0.0.5"}],
            "encryption": {"key": 3},
            "health": {"ipv4": "10.244.1.4"},
            **by_mode.get(mode, {"ipam": cidrs}),
        }
        assert ("does not know" in plan["warnings"]) == ((mode, version) == ("cluster-pool-v2", "newest"))

    def test_the_documented_rights_are_enough(self, apiserver, own, stored, version, tmp_path):
        name = own["node_name"]
        own["kubeconfig"] = apiserver.node_kubeconfig(tmp_path / "kubelet.conf", name)
        assert "Access is denied: the user needs" in run(fails=True, **own)["msg"]

        rule = {"apiGroups": ["cilium.io"], "resources": ["ciliumnodes"], "verbs": ["get", "create", "update"]}
        apiserver.admin.create(f"{RBAC}/clusterroles", {"metadata": {"name": name}, "rules": [rule]})
        binding = {
            "metadata": {"name": name},
            "roleRef": {"kind": "ClusterRole", "name": name},
            "subjects": [{"kind": "User", "name": f"system:node:{name}"}],
        }
        apiserver.admin.create(f"{RBAC}/clusterrolebindings", binding)
        params = {**own, "ipam_mode": "cluster-pool-v2", "netconf": NETCONF}
        kubelet = Client.from_kubeconfig(own["kubeconfig"])
        eventually(lambda: kubelet.find(f"{CILIUM_NODES}/{name}") is None, "the role")
        assert run(**params)["changed"]
        assert run(encryption_key=1, **params)["changed"]
        assert stored()["spec"].get("ipam") == (THRESHOLDS if version == "v1.12" else None)


@pytest.mark.usefixtures("newest")
class TestNewestCrd:
    def test_a_playbook_shows_the_diff_then_writes(self, own, stored, tmp_path):
        task = {"baremetal.kube.cilium_node": own}
        output = modules.playbook(tmp_path, [{**task, "check_mode": True}, task, task], "--diff")
        assert output.count('+        "ip": "10.0.0.5",') == 2
        assert "ok=3    changed=2" in output
        assert stored()

    def test_without_auto_create_nothing_is_written(self, own, front):
        assert run(auto_create=False, **own)["cilium_node"] == {}
        assert not front.writes
        run(**own)
        assert not run(auto_create=False, encryption_key=1, **own)["changed"]
        assert front.writes == ["POST"]

    def test_a_rival_that_writes_first_loses_nothing(self, apiserver, own, front, stored):
        name, admin = own["node_name"], apiserver.admin
        path, router = f"{CILIUM_NODES}/{name}", {"type": "CiliumInternalIP", "ip": "10.244.1.1"}
        theirs = {"addresses": [router], "bootid": "b", "health": {"ipv4": "10.244.1.4"}}
        ipam = {"podCIDRs": [V4], "pools": {"allocated": [{"pool": "default", "cidrs": [V4]}]}}
        metadata = {"name": name, "labels": {"x": "y"}, "annotations": {"io.cilium.network.wg-pub-key": "k"}}
        created = {"apiVersion": "cilium.io/v2", "kind": "CiliumNode", "metadata": metadata, "spec": theirs}
        status = {"ipam": {"operator-status": {"error": "e"}}}
        rivals = [
            partial(admin.create, CILIUM_NODES, created),
            partial(admin.merge_patch, path, {"spec": {"ipam": ipam}}),
            partial(admin.merge_patch, f"{path}/status", {"status": status}),
        ]

        def meddle(method, _):
            if method != "GET" and rivals:
                rivals.pop(0)()

        front.meddle = meddle
        result = run(ipam_mode="multi-pool", encryption_key=2, **own)
        assert (result["actions"], result["wireguard_public_key"]) == ([f"update CiliumNode {name}"], "k")
        assert front.writes == ["POST", "PUT", "PUT", "PUT"]
        after, addresses = stored(), [router, {"type": "InternalIP", "ip": "10.0.0.5"}]
        assert after["spec"] == {**theirs, "addresses": addresses, "ipam": ipam, "encryption": {"key": 2}}
        assert (after["status"], after["metadata"]["labels"]) == (status, {"x": "y", "rack": "a"})

    def test_conflicts_end_after_ten_attempts(self, own, front):
        front.meddle = lambda method, _: loopback.reply(409) if method == "POST" else None
        result = run(fails=True, **own)
        assert "Gave up after 10 attempts" in result["msg"]
        assert (len(front.writes), result["changed"]) == (10, False)

    @pytest.mark.parametrize(
        ("method", "prefix", "status", "tries", "expected"),
        [
            ("POST", CILIUM_NODES, 403, 1, "Access is denied"),
            ("POST", CILIUM_NODES, 500, 1, "The API server failed"),
            ("GET", CILIUM_NODES, 403, 1, "Cannot read CiliumNode"),
            ("GET", CILIUM_NODES, 500, 10, "Cannot read CiliumNode"),
            ("GET", NODES, 500, 10, "Cannot read Node"),
        ],
    )
    def test_errors(self, own, front, stored, method, prefix, status, tries, expected):
        def is_hit(verb, path):
            return verb == method and path.startswith(prefix)

        front.meddle = lambda *request: loopback.reply(status) if is_hit(*request) else None
        result = run(fails=True, on_missing_crd="warn", **own)
        assert expected in result["msg"]
        assert sum(is_hit(*request) for request in front.requests) == tries
        assert (result["changed"], stored()) == (False, None)

    def test_a_write_without_an_answer_counts_as_a_change(self, own, front):
        front.meddle = lambda method, _: b"" if method == "POST" else None
        result = run(fails=True, **own)
        assert result["changed"]
        assert "may or may not be written" in result["msg"]

    def test_without_a_schema_the_server_names_an_unknown_field(self, own, front):
        front.meddle = lambda _, path: loopback.reply(403) if path.startswith((CRDS, "/openapi")) else None
        message = run(fails=True, ipam_mode="cluster-pool-v2", netconf=NETCONF, **own)["msg"]
        assert "unknown field" in message
        assert "pod-cidr-release-threshold" in message
        assert run(**own)["changed"]

    def test_a_missing_node_fails_even_with_an_owner(self, apiserver, own):
        run(**own)
        apiserver.admin.delete(f"{NODES}/{own['node_name']}")
        assert f"Node {own['node_name']} does not exist" in run(fails=True, **own)["msg"]
        plan = run(check=True, **own)
        assert plan["cilium_node"]["metadata"]["ownerReferences"][0]["uid"] == UNKNOWN
        assert "A real run fails unless" in plan["warnings"]

    def test_a_new_primary_cidr_warns(self, own):
        assert not run(ipam_mode="crd", pod_cidrs=[V4], **own)["warnings"]
        assert "needs restarting" in run(ipam_mode="crd", pod_cidrs=["10.9.0.0/24"], **own)["warnings"]

    @pytest.fixture
    def service(self, own, monkeypatch):
        """Gives `own` a metadata service, and a proxy that must not be used."""
        service = MetadataService()
        with loopback.serving(service) as port, loopback.serving(lambda _: None) as proxy:
            own["metadata_url"] = f"http://127.0.0.1:{port}"
            for name in ("http_proxy", "HTTP_PROXY"):
                monkeypatch.setenv(name, f"http://127.0.0.1:{proxy}")
            for name in ("no_proxy", "NO_PROXY"):
                monkeypatch.delenv(name, raising=False)
            yield service

    @pytest.mark.parametrize("has_tokens", [True, False])
    @pytest.mark.parametrize(
        ("mode", "header", "section", "expected"),
        [
            ("eni", "X-aws-ec2-metadata-token", "eni", {"first-interface-index": 0}),
            ("alibabacloud", "X-aliyun-ecs-metadata-token", "alibaba-cloud", {"cidr-block": "10.0.0.0/8"}),
        ],
    )
    def test_metadata(self, own, service, stored, has_tokens, mode, header, section, expected):
        service.header = header if has_tokens else None
        result = run(ipam_mode=mode, **own)
        facts = {"instance-type": f"{mode}-type", "availability-zone": f"{mode}-zone", "vpc-id": f"{mode}-vpc"}
        assert (stored()["spec"]["instance-id"], stored()["spec"][section]) == ("i-1", facts | expected)
        assert service.token not in str(result)

    def test_given_facts_are_not_fetched(self, own, service):
        facts = {"instance_id": "i-9", "instance_type": "t", "availability_zone": "z"}
        assert run(ipam_mode="eni", cloud_facts=facts, **own)["cilium_node"]["spec"]["instance-id"] == "i-9"
        assert "instance-id" not in service.asked
        service.asked.clear()
        run(ipam_mode="eni", cloud_facts={**facts, "vpc_id": "v"}, **own)
        assert not service.asked

    @pytest.mark.parametrize(
        ("reply", "tries", "expected"),
        [
            (loopback.reply(200), 10, "gave an empty instance ID"),
            (loopback.reply(500), 1, "instance-id with 500"),
            (loopback.reply(302, "", "Location: /latest/meta-data/mac"), 1, "instance-id with 302"),
            (loopback.reply(200, "<p>Log in</p>"), 1, "other than one value"),
            (b"", 1, "Cannot reach the metadata service"),
        ],
        ids=["empty", "error", "redirect", "page", "cut"],
    )
    def test_metadata_faults(self, own, service, stored, reply, tries, expected):
        service.faults["instance-id"] = reply
        assert expected in run(fails=True, ipam_mode="eni", **own)["msg"]
        assert (service.asked, stored()) == (["token", "instance-id"] * tries, None)

    def test_metadata_of_another_machine_is_refused(self, apiserver, own, service):
        own["node_name"] += "-ec2"
        node = {"metadata": {"name": own["node_name"]}, "spec": {"providerID": "aws:///z/i-2"}}
        apiserver.admin.create(NODES, node)
        assert "describes the instance i-1" in run(fails=True, ipam_mode="eni", **own)["msg"]


METADATA = {
    "instance-id": "i-1",
    "instance-type": "eni-type",
    "placement/availability-zone": "eni-zone",
    "mac": "02:00:00:00:00:01",
    "network/interfaces/macs/02:00:00:00:00:01/vpc-id": "eni-vpc",
    "instance/instance-type": "alibabacloud-type",
    "zone-id": "alibabacloud-zone",
    "vpc-id": "alibabacloud-vpc",
    "vpc-cidr-block": "10.0.0.0/8",
}


class MetadataService:
    """Stands in for both clouds. With a `header` it demands a session token there."""

    token = "session-credential"

    def __init__(self):
        self.header = None
        self.asked = []
        self.faults = {}

    def __call__(self, connection):
        head = loopback.read_head(connection)
        name = head.split()[1].removeprefix("/latest/meta-data/").removeprefix("/latest/api/")
        self.asked.append(name)
        if head.startswith("PUT /latest/api/token "):
            is_sound = f"{self.header}-ttl-seconds: " in head
            reply = loopback.reply(200, self.token) if is_sound else loopback.reply(404)
        elif self.header and f"{self.header}: {self.token}" not in head:
            reply = loopback.reply(401)
        else:
            reply = self.faults.get(name, loopback.reply(200, METADATA[name]))
        connection.sendall(reply)
