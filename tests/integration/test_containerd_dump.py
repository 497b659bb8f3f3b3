"""The real containerd reads what is rendered. `config dump` starts no daemon."""

import subprocess
import tomllib

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.redact import redact
from ansible_collections.baremetal.kube.plugins.plugin_utils.documents.values import lookup, nested
from ansible_collections.baremetal.kube.plugins.plugin_utils.render import containerd
from ansible_collections.baremetal.kube.plugins.plugin_utils.render.containerd_ignored import ignored_keys
from labkit import programs
from support import nodes

ORIGINALS = {"none": "", "Docker's": nodes.DOCKERS_CONFIG, "Debian's": nodes.DEBIANS_CONFIG, "its own default": None}


@pytest.fixture(params=programs.CONTAINERD_SUITES)
def version(request):
    return request.param


def run(version, *arguments):
    argv = ["unshare", "--net", programs.containerd(version) / "containerd", *arguments]
    done = subprocess.run(argv, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(params=ORIGINALS.values(), ids=list(ORIGINALS))
def original(request, version):
    return run(version, "config", "default").stdout if request.param is None else request.param


@pytest.fixture
def layout(version, original):
    return containerd.Layout(nodes.containerd_config(original, containerd_version=version)["version"])


@pytest.fixture
def judge(version, original, tmp_path):
    """Return what containerd makes of these variables, and the keys that are reported as ignored."""

    def dump(**variables):
        document = nodes.containerd_config(original, containerd_version=version, **variables)
        path = tmp_path / "config.toml"
        path.write_text(containerd.config_file(document, None).content)
        done = run(version, "--config", path, "config", "dump")
        return tomllib.loads(done.stdout), ignored_keys(document, redact(done.stdout), redact(done.stderr))

    return dump


def test_our_settings_and_the_patches_are_understood(judge, layout):
    login = {"registry": {"configs": {"r.test": {"auth": {"username": "u", "password": "p\x1b"}}}}}
    found, ignored = judge(
        containerd_runtimes={"crun": {"options": {"BinaryName": "/bin/crun"}}},
        containerd_patches=["oom_score = -500", nested({"max_concurrent_downloads": 7, **login}, *layout.images)],
        containerd_json_patches={
            "op": "add",
            "path": "/" + "/".join([*layout.runtime, "enable_selinux"]),
            "value": True,
        },
    )
    dumped = containerd.Layout(found["version"])
    runtime, images = lookup(found, *dumped.runtime), lookup(found, *dumped.images)
    assert ignored == []
    assert (found["oom_score"], images["max_concurrent_downloads"], runtime["enable_selinux"]) == (-500, 7, True)
    assert found["disabled_plugins"] == []
    assert lookup(found, *dumped.sandbox_image) == "registry.test/pause:9"
    assert images["registry"]["config_path"] == "/etc/containerd/certs.d"
    assert images["registry"]["configs"]["r.test"]["auth"]["password"] == "p\x1b"
    assert runtime["cni"].get("bin_dirs", [runtime["cni"]["bin_dir"]]) == ["/opt/cni/bin"]
    for name in ("runc", "crun"):
        assert runtime["containerd"]["runtimes"][name]["options"]["SystemdCgroup"] is True


def test_misspelt_keys_are_named_by_their_whole_path(judge, layout):
    mistakes = {
        ("oom_scor",): 5,
        ("grpc", "max_recv_mesage_size"): 4,
        ("debgu",): {"level": "debug"},
        (*layout.images, "max_concurent_downloads"): 7,
        (*layout.runtime, "enable_selinx"): False,
        (*layout.runtime, "containerd", "runtimes", "runc", "runtime_typ"): "a",
        ("plugins", "io.containerd.grpc.v1.crii"): {"a": 1},
    }
    _, ignored = judge(containerd_patches=[nested(value, *path) for path, value in mistakes.items()])
    assert ignored == sorted(map(".".join, mistakes))


@pytest.mark.parametrize("original", [""], ids=["none"])
def test_a_setting_of_the_other_config_version_is_named(judge, layout):
    path = containerd.Layout(3 if layout.version == 2 else 2).sandbox_image
    _, (ignored,) = judge(containerd_patches=nested("a", *path))
    assert ".".join(path).startswith(ignored)
