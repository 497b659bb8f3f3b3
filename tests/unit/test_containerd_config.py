import base64
import re
import tomllib

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.findings import Findings
from ansible_collections.baremetal.kube.plugins.plugin_utils.documents.values import lookup, same
from ansible_collections.baremetal.kube.plugins.plugin_utils.render import containerd, registries
from support import containerd_facts, nodes, probes
from support.nodes import DEBIANS_CONFIG, DOCKERS_CONFIG
from support.pki import Authority

CRI, RUNTIME, IMAGES = "io.containerd.grpc.v1.cri", "io.containerd.cri.v1.runtime", "io.containerd.cri.v1.images"
CONFIG = "/etc/containerd/config.toml"
DROP_INS = "/etc/containerd/conf.d/*.toml"
OLD = {"containerd_version": "1.7.24"}
REGISTRY = f'version = 2\n[plugins."{CRI}".registry]\n'


def runtime_patch(**settings):
    return {"containerd_patches": {"plugins": {RUNTIME: settings}}}


# The host's original, the variables, and what the result has at some paths.
BUILT = {
    "containerd 1": (
        "",
        OLD,
        {
            "version": 2,
            f"plugins {CRI} sandbox_image": "registry.test/pause:9",
            f"plugins {CRI} containerd runtimes runc options SystemdCgroup": True,
            f"plugins {CRI} registry config_path": "/etc/containerd/certs.d",
        },
    ),
    "containerd 2 splits the plugin": (
        "",
        {},
        {
            "version": 3,
            f"plugins {CRI}": None,
            f"plugins {IMAGES} pinned_images sandbox": "registry.test/pause:9",
            f"plugins {RUNTIME} cni": {"bin_dirs": ["/opt/cni/bin"], "conf_dir": "/etc/cni/net.d"},
        },
    ),
    "2.0 has one plugin directory": (
        "",
        {"containerd_version": "2.0.4"},
        {f"plugins {RUNTIME} cni bin_dir": "/opt/cni/bin"},
    ),
    "2.3 has version 4": ("", {"containerd_version": "2.3.4"}, {"version": 4}),
    "version 4 has its listeners in plugins": (
        "",
        {
            "containerd_version": "2.3.4",
            "containerd_patches": {
                "metrics": {"address": "[::1]:1338", "grpc_histogram": True},
                "grpc": {"gid": 9, "tcp_address": "[::1]:1", "max_recv_message_size": 5},
                "debug": {"level": "debug", "address": "/run/d.sock"},
            },
        },
        {
            "metrics": None,
            "grpc": None,
            "debug": {"level": "debug"},
            "plugins io.containerd.server.v1.metrics": {"address": "[::1]:1338"},
            "plugins io.containerd.metrics.v1.grpc-prometheus": {"grpc_histogram": True},
            "plugins io.containerd.server.v1.grpc": {"gid": 9, "max_recv_message_size": 5},
            "plugins io.containerd.server.v1.grpc-tcp": {"address": "[::1]:1", "max_recv_message_size": 5},
            "plugins io.containerd.server.v1.debug": {"address": "/run/d.sock"},
        },
    ),
    "containerd 2.3 converts version 3 itself": (
        "version = 3",
        {"containerd_version": "2.3.4", "containerd_patches": {"metrics": {"address": "[::1]:1338"}}},
        {"metrics address": "[::1]:1338"},
    ),
    "the host's runc gives way to the installed one": (
        f'version = 3\n[plugins."{RUNTIME}".containerd.runtimes.runc.options]\nBinaryName = "/usr/sbin/runc"',
        {},
        {f"plugins {RUNTIME} containerd runtimes runc options BinaryName": "/usr/local/bin/runc"},
    ),
    "the host's choice of another runtime stays": (
        f'version = 3\n[plugins."{RUNTIME}".containerd.runtimes.runc.options]\nBinaryName = "/usr/bin/crun"',
        {},
        {f"plugins {RUNTIME} containerd runtimes runc options BinaryName": "/usr/bin/crun"},
    ),
    "Docker's disables CRI": (DOCKERS_CONFIG, {}, {"version": 3, "disabled_plugins": None}),
    "other plugins stay disabled": (
        f'version = 2\ndisabled_plugins = ["{CRI}", "a.b.v1.c"]',
        {},
        {"disabled_plugins": ["a.b.v1.c"]},
    ),
    "Debian's keeps its version": (
        DEBIANS_CONFIG,
        {},
        {
            "version": 2,
            f"plugins {CRI} cni bin_dir": "/opt/cni/bin",
            "plugins io.containerd.internal.v1.opt path": "/var/lib/containerd/opt",
        },
    ),
    "old mirrors stay in force": (
        REGISTRY + "mirrors.a.endpoint = []",
        {},
        {f"plugins {CRI} registry config_path": None},
    ),
    "so do old TLS settings": (
        REGISTRY + 'configs.a.tls.ca_file = "/a"',
        {},
        {f"plugins {CRI} registry config_path": None},
    ),
    "handlers": (
        "",
        {"containerd_runtimes": {"crun": None, "gvisor": {"runtime_type": "io.containerd.runsc.v1"}}},
        {
            f"plugins {RUNTIME} containerd runtimes crun options SystemdCgroup": True,
            f"plugins {RUNTIME} containerd runtimes gvisor": {"runtime_type": "io.containerd.runsc.v1"},
        },
    ),
    "merges, then operations": (
        "oom_score = 1\nratio = 1.0",
        {
            "containerd_json_patches": [{"op": "add", "path": "/imports/-", "value": "b"}],
            "containerd_patches": ['imports = ["a"]', {"oom_score": -999}],
        },
        {"imports": ["a", "b", DROP_INS], "oom_score": -999, "ratio": 1.0},
    ),
}
REFUSED = {
    "a broken original": ("a = ", {}, "this host's own /etc/containerd/config.toml. It is not valid TOML"),
    "a version 1 original": ("[plugins.cri]\na = 1", {}, "config version 1"),
    "short names of plugins": ('disabled_plugins = ["restart"]', {}, "config version 1"),
    "an original for a newer containerd": ("version = 3", OLD, "config version 3"),
    "a version in quotes": ('version = "2"', {}, "config version '2'"),
    "one name for a list": ('disabled_plugins = "cri"', {}, "not a list"),
    "a broken patch": ("", {"containerd_patches": ["", "[a"]}, r"kube_containerd_patches\[1\]: It is not valid TOML"),
    "a failed operation": (
        "",
        {"containerd_json_patches": {"op": "remove", "path": "/a"}},
        r"kube_containerd_json_patches\[0\]: Operation 1",
    ),
    "another cgroup driver": (
        "",
        runtime_patch(containerd={"runtimes": {"runc": {"options": {"SystemdCgroup": "false"}}}}),
        "SystemdCgroup = true",
    ),
    "both kinds of plugin directory": ("", runtime_patch(cni={"bin_dir": "/a"}), "bin_dir beside"),
    "both kinds of mirror": (REGISTRY + "mirrors.a.endpoint = []", {"registries": {"a.test": {}}}, "mirrors beside"),
    "an import that does not exist": (
        "",
        {"containerd_patches": 'imports = ["a.toml"]'},
        "/etc/containerd/a.toml, which",
    ),
    "an outdated cgroup switch": (
        f'version = 2\n[plugins."{CRI}"]\nsystemd_cgroup = true',
        OLD,
        "systemd_cgroup = true. Remove it from /etc/containerd/config.toml",
    ),
    "another socket": ("", {"containerd_patches": {"grpc": {"address": "/run/a.sock"}}}, "would listen on /run/a.sock"),
    "another socket in version 4": (
        "",
        {"containerd_version": "2.3.4", "containerd_patches": {"grpc": {"address": "/run/a.sock"}}},
        "would listen on /run/a.sock",
    ),
    "an unknown key": ("", {"containerd_patches": "Root = '/a'"}, "ignores these keys .*: Root"),
    "a key of config version 2": (
        "",
        {"containerd_patches": {"plugins": {CRI: {"sandbox_image": "a"}}}},
        "ignores these keys .*sandbox_image",
    ),
    "a plugin of containerd 2": ("", {**OLD, **runtime_patch(enable_cdi=True)}, f"ignores these keys .*{RUNTIME}"),
    "a table of version 3 that hides ours": (
        DEBIANS_CONFIG,
        runtime_patch(containerd={"runtimes": {"kata": {"runtime_type": "io.containerd.kata.v2"}}}),
        "would hide .*runtimes in this file of version 2",
    ),
    "a table of version 3 that ours hides": (
        DEBIANS_CONFIG,
        {"containerd_patches": {"plugins": {IMAGES: {"registry": {"headers": {"A": ["b"]}}}}}},
        "ignores these keys .*images..registry",
    ),
    "a misspelt plugin": ("", {"containerd_patches": {"plugins": {f"{IMAGES}s": {"a": 1}}}}, "ignores these .*imagess"),
    "a misspelt option of runc": (
        "",
        {"containerd_runtimes": {"crun": {"options": {"binary_name": "/bin/crun"}}}},
        "ignores these keys .*crun.options.binary_name",
    ),
    "one path for imports": ("", {"containerd_patches": 'imports = "/a"'}, "must be a list"),
}


@pytest.mark.parametrize(("original", "variables", "expected"), BUILT.values(), ids=list(BUILT))
def test_built(original, variables, expected):
    built = nodes.containerd_built(original, **variables)
    document = tomllib.loads(containerd.config_file(built.document, None).content)
    assert same({path: lookup(document, *path.split()) for path in expected}, expected), document


@pytest.mark.parametrize(("original", "variables", "message"), REFUSED.values(), ids=list(REFUSED))
def test_refused(original, variables, message):
    assert re.search(message, "\n".join(probes.plan(containerd_facts.found({CONFIG: original}), **variables).problems))


def test_a_patch_for_another_version_is_skipped_and_reported():
    findings = Findings()
    document = nodes.containerd_built(
        "", findings, containerd_patches=["version = 2\na = 1", "version = 3\nb = 1"]
    ).document
    assert ("a" in document, "b" in document) == (False, True)
    assert findings.warnings == ["kube_containerd_patches[0] is for config version 2 and was skipped; the file has 3."]


def test_a_second_run_appends_nothing_and_keeps_the_text():
    def run(present):
        append = [{"op": "add", "path": "/imports/-", "value": "a"}]
        return containerd.config_file(
            nodes.containerd_built("imports = []", containerd_json_patches=append).document, present
        )

    commented = run("not TOML").content + "# A note\n"
    assert run(commented).content == commented
    assert tomllib.loads(commented)["imports"] == [DROP_INS, "a"]


def test_hosts_toml_keeps_the_mirrors_order_and_each_password_with_its_host():
    mirrors = ["https://z.test", "http://a.test:5000/v2/hub/"]
    given = {
        "docker.io": {"mirrors": mirrors, "username": "hub", "password": "one"},
        "z.test": {"username": "z", "password": 'tw"o', "ca": Authority().certificate},
    }
    files = {file.path: file for file in registries.files(nodes.settings(registries=given).registries)}
    file = files["/etc/containerd/certs.d/docker.io/hosts.toml"]
    hub = tomllib.loads(file.content)
    first, second = hub["host"].values()
    logins = [base64.b64decode(table["header"]["Authorization"].split()[1]) for table in (hub, first)]
    assert (file.mode, hub["server"]) == (0o600, "https://registry-1.docker.io")
    assert list(hub["host"]) == ["https://z.test", "http://a.test:5000/v2/hub"]
    assert logins == [b"hub:one", b'z:tw"o']
    assert files[first["ca"]].content == given["z.test"]["ca"]
    assert second == {"capabilities": ["pull", "resolve"], "override_path": True}
    assert tomllib.loads(files["/etc/containerd/certs.d/z.test/hosts.toml"].content)["host"] == {}
