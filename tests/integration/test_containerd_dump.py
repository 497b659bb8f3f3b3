"""The real containerd reads what is rendered. `config dump` starts no daemon."""

import subprocess
import tomllib

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils import paths
from ansible_collections.baremetal.kube.plugins.module_utils.containerd import config_files
from ansible_collections.baremetal.kube.plugins.module_utils.containerd.verdict import dotted, ignored_keys
from ansible_collections.baremetal.kube.plugins.module_utils.findings import Findings
from ansible_collections.baremetal.kube.plugins.plugin_utils.documents import toml_text
from ansible_collections.baremetal.kube.plugins.plugin_utils.documents.values import lookup, nested
from ansible_collections.baremetal.kube.plugins.plugin_utils.render import containerd
from ansible_collections.baremetal.kube.plugins.plugin_utils.render.containerd_imports import effective
from ansible_collections.baremetal.kube.plugins.plugin_utils.render.containerd_layout import Layout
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
    return Layout(nodes.containerd_built(original, containerd_version=version).document["version"])


@pytest.fixture
def judge(version, original, tmp_path, monkeypatch):
    """Return what containerd makes of these variables, and the keys that are reported as ignored."""
    monkeypatch.setattr(paths, "CONTAINERD", str(programs.containerd(version) / "containerd"))
    monkeypatch.setattr(containerd, "DROP_INS", f"{tmp_path}/conf.d/*.toml")

    def dump(**variables):
        built = nodes.containerd_built(
            f"the_hosts_own_mistake = 1\n{original}", containerd_version=version, **variables
        )
        text, path = containerd.config_file(built.document, None).content, tmp_path / "config.toml"
        path.write_text(text)
        asked = {key: not lookup(built.document, *key) for key in built.asked}
        found = tomllib.loads(run(version, "--config", path, "config", "dump").stdout)
        return found, ignored_keys(text, built.document["version"], asked)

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
    dumped = Layout(found["version"])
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
    assert ignored == sorted(map(dotted, mistakes))


@pytest.mark.parametrize("original", [""], ids=["none"])
def test_a_setting_of_the_other_config_version_is_named(judge, layout):
    path = Layout(3 if layout.version == 2 else 2).sandbox_image
    _, (ignored,) = judge(containerd_patches=nested("a", *path))
    assert dotted(path).startswith(ignored)


@pytest.mark.parametrize("original", [""], ids=["none"])
def test_a_plugin_that_this_containerd_lacks_is_named(judge):
    plugins = {"io.containerd.snapshotter.v1.none": {"a": 1}, "io.containerd.gc.v1.scheduler": {"pause_threshold": 0.1}}
    assert judge(containerd_patches={"plugins": plugins})[1] == ['plugins."io.containerd.snapshotter.v1.none"']


@pytest.mark.parametrize("original", [""], ids=["none"])
def test_empty_values_and_tables_of_free_keys_are_not_named(judge, layout):
    patches = [
        {"oom_score": 0, "timeouts": {"io.containerd.timeout.shim.load": "9s"}, "required_plugins": []},
        {"proxy_plugins": {"far": {"type": "snapshot", "address": "/run/far.sock"}}},
        nested({"headers": {"X-Note": ["a = b"]}, "mirrors": {}}, *layout.images, "registry"),
        nested({"enable_selinux": False, "cni": {"conf_template": ""}}, *layout.runtime),
    ]
    runtimes = {"a": None, "b": {"runtime_type": "a.b.v1", "options": {"Any": False}}, "c": {"pod_annotations": []}}
    assert judge(containerd_patches=patches, containerd_runtimes=runtimes)[1] == []


@pytest.mark.parametrize("original", [""], ids=["none"])
def test_the_plan_merges_imported_files_as_containerd_does(judge, version, layout, tmp_path):
    runtime = {"runtime_type": "io.containerd.kata.v2"}
    theirs = {"version": layout.version, "root": "/srv/theirs", **nested(runtime, *layout.runtimes, "kata")}
    (tmp_path / "conf.d").mkdir()
    (tmp_path / "conf.d/.hidden.toml").write_text(toml_text.dump({**theirs, "state": "/run/theirs"}))
    (tmp_path / "conf.d/z.toml").write_text(toml_text.dump({**theirs, "root": "/srv/last", "state": ""}))
    found, _ = judge()
    document = nodes.containerd_built(containerd_version=version).document
    planned = effective(document, config_files.imported(document["imports"]), layout.version == 2, Findings()).document
    assert (planned["root"], planned["state"]) == (found["root"], found["state"]) == ("/srv/last", "/run/theirs")
    for path in (("kata", "runtime_type"), ("runc", "options", "SystemdCgroup")):
        assert lookup(planned, *layout.runtimes, *path) == (lookup(found, *layout.runtimes, *path) or None)


@pytest.mark.parametrize(("version", "original"), [("2.1.9", "version = 2")], ids=["2.1.9"])
def test_tables_of_both_versions_in_one_file_hide_each_other_as_the_preflight_expects(judge):
    new = Layout(3)
    patches = [
        nested({"runtime_type": "io.containerd.kata.v2"}, *new.runtimes, "kata"),
        nested({"snapshotter": "native", "registry": {"headers": {"A": ["b"]}}}, *new.images),
    ]
    found, _ = judge(containerd_patches=patches)
    assert not lookup(found, *new.runtimes, "runc", "options", "SystemdCgroup")
    assert lookup(found, *new.images, "registry", "headers", "A") is None
    assert lookup(found, *new.snapshotter) == "native"
