"""Which settings differ between two versions of a file, and how much of their values a report shows."""

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils import paths
from ansible_collections.baremetal.kube.plugins.module_utils.redact import MASK, redact
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan import keys
from support.tables import rows

DROP_IN = f"{paths.KUBELET_DROP_IN_DIR}/50-baremetal.conf"
FLAGS = paths.KUBELET_ENV_VARIABLE + '="{}"\n'
CLUSTER = "kind: ClusterConfiguration\napiServer: {{extraArgs: [{{name: a, value: x}}, {{name: {}, value: {}}}]}}"
CHANGES = {
    "a setting": (DROP_IN, "a: {b: 1, c: 2}", "a: {b: 1, c: 3}", [("a.c", "2", "3")]),
    "one that becomes false": (DROP_IN, "kind: K", "kind: K\nb: false", [("b", None, "false")]),
    "one that goes": (DROP_IN, "a: 1\nb: [x]", "a: 1", [("b", '["x"]', None)]),
    "a comment": (DROP_IN, "# mine\na: 1", "a: 1", []),
    "a file that no longer parses": (DROP_IN, "a: [", "a: 1", []),
    "a file of another form": ("/etc/fstab", "a: 1", "a: 2", []),
    "a flag": (paths.KUBELET_ENV_FILE, FLAGS.format("--a=1 --v=2"), FLAGS.format("--a=1 --v=4"), [("--v", "2", "4")]),
    "a containerd key": (
        paths.CONTAINERD_CONFIG,
        "",
        '[plugins."io.containerd.cri.v1.images"]\nsnapshotter = "x"',
        [("cri.v1.images.snapshotter", None, "x")],
    ),
    "an argument of the API server": (
        paths.KUBEADM_CONFIG,
        CLUSTER.format("v", "one"),
        CLUSTER.format("v", "two"),
        [("apiServer.extraArgs.v", "one", "two")],
    ),
    "a secret that changes": (
        paths.CONTAINERD_CONFIG,
        '[auth]\npassword = "a"',
        '[auth]\npassword = "b"',
        [("auth.password", MASK, MASK)],
    ),
}


@rows(("path", "before", "after", "expected"), CHANGES)
def test_the_keys_that_differ(path, before, after, expected):
    assert [(key.name, key.before, key.after) for key in keys.changed(path, before, after, redact)] == expected


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (paths.CONTAINERD_CONFIG, '[registry.configs.a.auth]\nidentitytoken = "hunter2"'),
        (f"{paths.CONTAINERD_CONFIG}.d/hosts.toml", '[host."https://a".header]\nx-own = ["hunter2"]'),
        (f"{paths.CONTAINERD_CONFIG}.d/hosts.toml", '[host."https://me:hunter2@a"]\nskip_verify = true'),
        (paths.CONTAINERD_CONFIG, 'server = "https://me:hunter2@a"'),
        (DROP_IN, "staticPodURLHeader: {X-Own: [hunter2]}"),
        (paths.KUBELET_ENV_FILE, FLAGS.format("--manifest-url-header=a:hunter2")),
        (paths.KUBEADM_CONFIG, CLUSTER.format("oidc-client-secret", "hunter2")),
    ],
)
def test_no_secret_is_shown(path, text):
    found = keys.changed(path, "", text, redact)
    assert found
    assert "hunter2" not in str(found)
