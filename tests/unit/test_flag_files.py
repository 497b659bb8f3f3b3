"""Files that the control plane's flags name. The host is a temporary directory, and the real probe looks at it."""

import json

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils import paths
from ansible_collections.baremetal.kube.plugins.module_utils.kubeadm import facts
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan import control_plane
from ansible_collections.baremetal.kube.plugins.plugin_utils.render.kubeadm import JOIN, Credentials
from support import nodes, probes
from support.tables import assert_only, rows

POLICY = {"audit-policy-file": "/audit/policy.yaml"}
VOLUME = {"name": "audit", "hostPath": "HOST/audit", "mountPath": "/audit", "readOnly": True}
BY_FILE = {"kind": "JoinConfiguration", "patches": {"directory": "HOST/patches"}}
MOUNTING = """
spec:
  containers: [{name: kube-apiserver, volumeMounts: [{name: audit, mountPath: /audit}]}]
  volumes: [{name: audit, hostPath: {path: HOST/audit}}]
"""


def server(arguments, *volumes, section="apiServer"):
    return [{"kind": "ClusterConfiguration", section: {"extraArgs": arguments, "extraVolumes": list(volumes)}}]


@pytest.fixture
def first(monkeypatch, tmp_path):
    monkeypatch.setattr(paths, "MANIFEST_DIR", str(tmp_path / "manifests"))
    for name, text in {"audit/policy.yaml": "", "patches/kube-apiserver.yaml": MOUNTING}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text.replace("HOST", str(tmp_path)))

    def plan(**given):
        variables = json.loads(json.dumps(given).replace("HOST", str(tmp_path)))
        return probes.first(
            facts={"static_pods": facts.gather(control_plane.questions(nodes.settings(**variables)))}, **variables
        )

    return plan


FLAGS = {
    "a file that no volume mounts": (server(POLICY), "names /audit/policy.yaml, which no volume mounts"),
    "its directory mounted": (server(POLICY, VOLUME), None),
    "itself mounted": (
        server(POLICY, {**VOLUME, "hostPath": "HOST/audit/policy.yaml", "mountPath": "/audit/policy.yaml"}),
        None,
    ),
    "a mount with a like name": (server(POLICY, {**VOLUME, "mountPath": "/aud"}), "no volume mounts"),
    "a file that the host lacks": (server({"audit-policy-file": "/audit/x"}, VOLUME), "this host has no file"),
    "a relative name": (server({"audit-policy-file": "policy.yaml"}, VOLUME), "no volume mounts"),
    "a volume that the host lacks": (
        server({}, {**VOLUME, "hostPath": "HOST/x", "pathType": "File"}),
        "which this host lacks",
    ),
    "mounted by a patch file": ([*server(POLICY), BY_FILE], None),
    "patches as text": (json.dumps(server(POLICY, VOLUME)), None),
    "a certificate that kubeadm will make": (server({"kubelet-certificate-authority": f"{paths.CLUSTER_CA}"}), None),
    "one that it will not": (server({"oidc-ca-file": f"{paths.PKI_DIR}/oidc.crt"}), "this host has no file"),
    "the second of a pair": (server({"tls-sni-cert-key": "/audit/policy.yaml,/k:a.test"}, VOLUME), "names /k,"),
    "a flag that takes no file": (server({"runtime-config": "api/all=true", "etcd-prefix": "/registry"}), None),
    "the scheduler's file": (server({"config": "/s.yaml"}, section="scheduler"), "scheduler.extraVolumes"),
    "a log in the container": (server({"audit-log-path": "/var/log/a.log"}), "no writable volume"),
    "a log on a read-only volume": (server({"audit-log-path": "/audit/a.log"}, VOLUME), "no writable volume"),
    "a log on the host": (server({"audit-log-path": "/audit/a.log"}, {**VOLUME, "readOnly": False}), None),
    "a log on standard output": (server({"audit-log-path": "-"}), None),
    "patches in no directory": ([{**BY_FILE, "patches": {"directory": "HOST/x"}}], "has no such directory"),
    "patches in a relative one": ([{**BY_FILE, "patches": {"directory": "x"}}], "Give an absolute path"),
}


@rows(("patches", "problem"), FLAGS)
def test_a_named_file_must_be_mounted_and_on_the_host(first, patches, problem):
    assert_only(first(kubeadm_patches=patches).problems, problem)


def test_the_first_control_plane_needs_the_files_of_an_external_etcd(first):
    files = {"ca_file": "HOST/audit/policy.yaml", "cert_file": "HOST/audit/policy.yaml", "key_file": "HOST/own.key"}
    assert_only(first(etcd_external={"endpoints": ["https://etcd.test"], **files}).problems, "own.key")


def test_a_json_patch_may_name_the_directory(first):
    operation = {"op": "add", "path": "/patches", "value": {"directory": "HOST/patches"}}
    planned = first(kubeadm_json_patches={"kind": "InitConfiguration", "patch": json.dumps([operation])})
    assert (planned.problems, planned.documents.patch_directory.endswith("/patches")) == ([], True)


@pytest.mark.parametrize(("is_control_plane", "expected"), [(True, {"directory": "/p"}), (False, None)])
def test_the_directory_of_the_init_holds_for_control_planes_that_join(is_control_plane, expected):
    patch = {"kind": "InitConfiguration", "patches": {"directory": "/p"}}
    rendered = probes.plan(control_plane=is_control_plane, kubeadm_patches=patch).documents
    assert rendered.for_kubeadm(Credentials(), JOIN)[0].get("patches") == expected
