"""What a control plane gets of the secure defaults, and what is refused of the variables for them."""

import pytest
import yaml
from ansible_collections.baremetal.kube.plugins.module_utils import paths
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan import flag_files
from ansible_collections.baremetal.kube.plugins.plugin_utils.render import audit_policy, kubelet
from ansible_collections.baremetal.kube.plugins.plugin_utils.render.kubeadm import arguments_of
from support import control_plane_facts, nodes, probes
from support.tables import assert_only, rows

ENCRYPTION, POLICY, LOG = "encryption-provider-config", "audit-policy-file", "audit-log-path"
ISSUER = {"issuer": {"url": "https://id.test", "audiences": ["k"]}, "claimMappings": {"username": {"claim": "email"}}}
OWN = f"{paths.PKI_DIR}/own"


def flags(planned):
    return arguments_of(planned.documents.cluster["apiServer"].get("extraArgs"))


def patch(**arguments):
    return {"kubeadm_patches": {"kind": "ClusterConfiguration", "apiServer": {"extraArgs": arguments}}}


def live(made, facts=None, **variables):
    """Plan again the control plane that an earlier plan has made."""
    within = probes.cluster(configuration=made.documents.cluster)
    found = control_plane_facts.found(existing={OWN: "file"}, **facts or {})
    member = probes.member(record=made.enrolled())
    return probes.plan(found, member, within, control_plane=True, api_endpoint=probes.ENDPOINT, **variables)


def new(**variables):
    return probes.first(
        facts=control_plane_facts.found(existing={OWN: "file"}), api_endpoint=probes.ENDPOINT, **variables
    )


def old(**variables):
    return probes.plan(control_plane=True, api_endpoint=probes.ENDPOINT, **variables)


@pytest.mark.parametrize("version", ["1.30.3", "1.34.3"])
def test_a_new_cluster_has_the_defaults(version):
    planned = new(version=version)
    assert (planned.problems, flags(planned)["profiling"], flags(planned)["audit-log-maxsize"]) == ([], "false", "100")
    assert flags(planned).keys() >= {ENCRYPTION, POLICY, LOG}
    assert kubelet.config(planned.documents)["shutdownGracePeriod"] == "30s"


def test_it_keeps_them_and_so_do_its_later_workers():
    made = new()
    assert live(made).documents.parts == made.documents.parts
    worker = probes.plan(within=probes.cluster(configuration=made.documents.cluster))
    assert kubelet.config(worker.documents)["shutdownGracePeriod"] == "30s"


def test_another_cluster_gets_only_what_it_asks_for():
    planned = live(old())
    assert (flags(planned), planned.documents.files, planned.summary().reconfigure) == ({}, [], [])
    assert "shutdownGracePeriod" not in kubelet.config(planned.documents)
    assert flags(live(old(), encryption="secretbox")).keys() == {ENCRYPTION}


def test_what_patches_set_up_is_left_to_them():
    planned = new(**patch(**{ENCRYPTION: OWN, POLICY: OWN, "profiling": "true"}))
    assert (planned.problems, flags(planned)) == ([], {ENCRYPTION: OWN, POLICY: OWN, "profiling": "true"})
    assert planned.summary().keys is None


def test_the_defaults_can_be_declined():
    planned = new(encryption="none", audit_policy=False, kubelet_config={"shutdownGracePeriod": "0s"})
    assert flags(planned) == {"profiling": "false"}
    assert "shutdownGracePeriodCriticalPods" not in kubelet.config(planned.documents)


def test_a_cluster_that_declined_encryption_stays_without_it():
    assert ENCRYPTION not in flags(live(new(encryption="none")))


def test_keys_stay_in_use_whatever_the_variable_says():
    made = old(encryption="secretbox")
    assert [flags(live(made, encryption=value))[ENCRYPTION] for value in (None, "none")] == [
        paths.ENCRYPTION_CONFIG
    ] * 2


RING = {"ring": {"names": ["key-1-aa"]}}
RUNNING = {"manifests": {"kube-apiserver": f"    - --{ENCRYPTION}={paths.ENCRYPTION_CONFIG}\n"}}
REFUSALS = {
    "a patch in place of our keys": (lambda: live(new(), RING, **patch(**{ENCRYPTION: OWN})), "kube_encryption: none"),
    "that once nothing is encrypted": (
        lambda: live(new(), {"ring": {"names": ["identity"]}}, **patch(**{ENCRYPTION: OWN})),
        None,
    ),
    "our keys in place of a patch": (
        lambda: live(old(**patch(**{ENCRYPTION: OWN})), encryption="secretbox"),
        "could not read",
    ),
    "lost keys": (lambda: live(new(), RUNNING), "Copy it from another control plane"),
    "an upgrade before the files": (
        lambda: live(old(audit_policy="default"), audit_policy="default", version="1.34.4", flow="upgrade"),
        "which this host lacks",
    ),
    "two ways to log in": (
        lambda: new(authentication=[ISSUER], **patch(**{"oidc-issuer-url": "https://a"})),
        "Give one of the two",
    ),
    "a missing source": (lambda: new(control_plane_files={"/etc/a": {"src": "/no/such"}}), "no file /no/such"),
    "one directory for two programs": (
        lambda: probes.plan(kubelet_root_dir="/var/lib/containerd/k"),
        "would share a directory",
    ),
    "a root that moves": (
        lambda: probes.plan(enrolment=probes.member(), kubelet_root_dir="/data/k"),
        "kube_kubelet_root_dir: the",
    ),
}


@rows(("plan", "problem"), REFUSALS)
def test_refused(plan, problem):
    assert_only(plan().problems, problem)


def test_the_defaults_do_not_replace_a_volume_that_is_in_no_list():
    planned = new(kubeadm_patches={"kind": "ClusterConfiguration", "apiServer": {"extraVolumes": {"name": "a"}}})
    assert "leaves apiServer.extraVolumes malformed" in planned.problems[0]


BAD_VALUES = {
    "a level": ({"audit_policy": {"rules": [{"level": "All"}]}}, "The level of rule 1 is 'All'"),
    "a misspelt key": ({"audit_policy": [{"level": "None", "user": ["a"]}]}, "Rule 1 has user"),
    "no rules": ({"audit_policy": {"kind": "Policy"}}, "no list of rules"),
    "another kind": ({"audit_policy": {"kind": "Pod"}}, "of the kind Policy"),
    "a plain issuer": ({"authentication": [{"issuer": {"url": "http://a"}}]}, "begins with https"),
    "no level": ({"pod_security": {"warn": "baseline"}}, "Give level"),
    "a decimal mode": ({"control_plane_files": {"/etc/a": {"content": "a", "mode": 644}}}, "is not a mode"),
    "a key of kubeadm": (
        {"control_plane_files": {f"{paths.PKI_DIR}/../pki/ca.key": {"content": "a"}}},
        "kubeadm's to write",
    ),
    "a directory of the system": ({"kubelet_root_dir": "/var/lib/"}, "a directory of the system"),
}


@rows(("variables", "problem"), BAD_VALUES)
def test_a_bad_value_is_named(variables, problem):
    with pytest.raises(KubeError, match=problem):
        nodes.settings(**variables)


def test_a_file_that_a_named_file_names_is_mounted_too():
    files = {
        "/etc/a.yaml": {"content": {"kubeConfigFile": "/etc/b.conf"}},
        "/etc/b.conf": {"content": "b"},
        "/etc/c": {"content": "c"},
    }
    planned = old(control_plane_files=files, **patch(**{"authorization-config": "/etc/a.yaml"}))
    volumes = planned.documents.cluster["apiServer"]["extraVolumes"]
    assert (planned.problems, [volume["mountPath"] for volume in volumes]) == ([], ["/etc/a.yaml", "/etc/b.conf"])


def test_kube_system_is_always_exempt_from_pod_security():
    (file,) = old(pod_security="restricted").documents.files
    configuration = yaml.safe_load(file.content)["plugins"][0]["configuration"]
    assert (configuration["defaults"]["enforce"], configuration["exemptions"]["namespaces"]) == (
        "restricted",
        ["kube-system"],
    )


EXPOSED = {
    "everything": (None, ["secrets", "serviceaccounts/token", "tokenreviews"]),
    "the core group": ([{"group": ""}], ["secrets", "serviceaccounts/token"]),
    "Secrets among others": ([{"resources": ["pods", "secrets"]}], ["secrets"]),
    "a subresource": ([{"group": "", "resources": ["*/token"]}], ["serviceaccounts/token"]),
    "another group": ([{"group": "apps"}], []),
}


@rows(("resources", "capped"), EXPOSED)
def test_no_policy_logs_the_body_of_a_secret(resources, capped):
    rule = {"level": "RequestResponse", "users": ["a"], "resources": resources}
    *twins, last = audit_policy.without_secrets({"rules": [rule]})["rules"]
    assert last == rule
    assert [(twin["level"], twin["users"]) for twin in twins] == ([("Metadata", ["a"])] if capped else [])
    assert [name for twin in twins for entry in twin["resources"] for name in entry["resources"]] == capped


@pytest.mark.parametrize(("reloads", "watched"), [("false", {"kube-apiserver": [OWN]}), ("true", {})])
def test_keys_that_the_api_server_reloads_by_itself_are_left_to_it(reloads, watched):
    planned = live(old(), **patch(**{ENCRYPTION: OWN, f"{ENCRYPTION}-automatic-reload": reloads}))
    assert flag_files.read_by(planned.node, planned.documents) == watched
