"""containerd's files on a host that others edit between runs, and the state that must stay where it is."""

import random
import tomllib

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils import paths
from ansible_collections.baremetal.kube.plugins.module_utils.containerd import config_files, facts
from ansible_collections.baremetal.kube.plugins.module_utils.system.changes import File
from ansible_collections.baremetal.kube.plugins.module_utils.system.service import Service
from ansible_collections.baremetal.kube.plugins.plugin_utils.documents import toml_text
from ansible_collections.baremetal.kube.plugins.plugin_utils.documents.patch import merge
from ansible_collections.baremetal.kube.plugins.plugin_utils.documents.values import lookup, nested
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan.containerd import questions
from ansible_collections.baremetal.kube.plugins.plugin_utils.render.containerd import DROP_INS, meaning
from ansible_collections.baremetal.kube.plugins.plugin_utils.render.containerd_layout import CRI, IMAGES, Layout
from support import containerd_facts, nodes, probes
from support.tables import rows

CONFIG, GPU, KATA = paths.CONTAINERD_CONFIG, "/etc/containerd/conf.d/gpu.toml", "/opt/kata/*.toml"
HOSTS = "/etc/containerd/certs.d/docker.io/hosts.toml"
OLD = {"containerd_version": "1.7.24"}
V2, V3 = Layout(2), Layout(3)
NVIDIA = {"runtime_type": "io.containerd.runc.v2", "options": {"BinaryName": "/bin/nvidia", "SystemdCgroup": True}}
APPEND = {"containerd_json_patches": {"op": "add", "path": "/imports/-", "value": "/more/*.toml"}}
MIRRORS = f'version = 2\n[plugins."{CRI}".registry.mirrors.a]\nendpoint = ["https://b"]\n'


class Host:
    """Keeps what the step would write, and answers the next probe from it."""

    def __init__(self, original=None, **facts):
        self.files, self.facts, self.replaced = {CONFIG: original}, facts, {}

    def plan(self, **variables):
        return probes.plan(containerd_facts.found(self.files, **self.facts), **variables)

    def problems(self, **variables):
        return "\n".join(self.plan(**variables).problems)

    def run(self, **variables):
        """Return whether a file changed."""
        planned = self.plan(**variables)
        assert planned.problems == []
        config, before = planned.desired().containerd(), dict(self.files)
        self.files.setdefault(paths.CONTAINERD_ORIGINAL, self.files[CONFIG] or "")
        self.files |= dict.fromkeys(self.facts.get("hosts_files", ()))
        self.files |= {file.path: file.content for file in config.files + config.registry_files}
        self.facts |= {"record": vars(config.record), "hosts_files": [file.path for file in config.registry_files]}
        self.replaced = config.replaced_edits
        return self.files != before

    def settle(self, **variables):
        """Run twice, and return the edits that the first run replaced."""
        self.run(**variables)
        replaced, record = self.replaced, self.facts["record"]
        assert not self.run(**variables)
        assert (self.replaced, self.facts["record"]) == ({}, record)
        return [key for keys in replaced.values() for key in keys]

    def get(self, *path):
        return lookup(tomllib.loads(self.files[CONFIG]), *path)

    def edit(self, value, *path, file=CONFIG):
        self.files[file] = toml_text.dump(merge(tomllib.loads(self.files[file]), nested(value, *path)))

    def drop_in(self, document):
        self.facts["imports"] = {DROP_INS: {GPU: toml_text.dump(document)}}

    def forget(self):
        """Leave the host as the first release did: no record, no import of conf.d, and a verified start."""
        self.edit([name for name in self.get("imports") if name != DROP_INS] or None, "imports")
        files = [File(path, self.files[path]) for path in (CONFIG, facts.ENV_FILE, facts.UNIT_FILE)]
        service = Service("containerd", files, print, 1, inputs={}, meanings={CONFIG: meaning(self.get())})
        self.facts |= {"record": None, "verified": service.digest}


def settled(original=None, **variables):
    host = Host(original)
    host.settle(**variables)
    return host


@pytest.fixture(params=["recorded", "first release"])
def made(request):
    def make(original=None, **variables):
        host = settled(original, **variables)
        if request.param == "first release":
            host.forget()
        return host

    return make


THEIRS = {
    "a runtime": (NVIDIA, (*V3.runtimes, "nvidia")),
    "a setting of the runc handler": (["nvidia.com/*"], (*V3.runtimes, "runc", "pod_annotations")),
    "CDI": (False, (*V3.runtime, "enable_cdi")),
    "what a peer-to-peer mirror needs": (False, (*V3.images, "discard_unpacked_layers")),
    "a second registry directory": (f"{paths.REGISTRY_DIR}:/etc/theirs", (*V3.images, "registry", "config_path")),
    "a registry's login": ({"auth": {"username": "u"}}, (*V3.images, "registry", "configs", "r.test")),
    "a snapshotter": ({"type": "snapshot", "address": "/run/n.sock"}, ("proxy_plugins", "nydus")),
}


@rows(("value", "path"), THEIRS)
def test_what_other_software_adds_stays_until_it_takes_it_out(made, value, path):
    host, registries = made(), {"registries": {"a.test": {}}}
    before = host.get(*path)
    host.edit(value, *path)
    assert host.settle(**registries) == []
    assert host.settle(containerd_patches="oom_score = 1", **registries) == []
    assert host.get(*path) == value
    host.edit(before, *path)
    assert host.settle(**registries) == []
    assert host.get(*path) == before


def test_their_import_stays_beside_a_patch_that_appends_or_replaces(made):
    host = made(**APPEND)
    host.edit([*host.get("imports"), KATA], "imports")
    assert host.settle(**APPEND) == []
    assert sorted(host.get("imports")) == [DROP_INS, "/more/*.toml", KATA]
    host.settle(containerd_patches={"imports": ["/other/*.toml"]})
    assert sorted(host.get("imports")) == [DROP_INS, KATA, "/other/*.toml"]
    host.settle()
    assert sorted(host.get("imports")) == [DROP_INS, KATA]


def test_what_the_inventory_drops_goes(made):
    host = made("oom_score = 7", containerd_runtimes={"crun": {}}, containerd_patches="oom_score = 1", **APPEND)
    assert host.settle() == []
    assert (list(host.get(*V3.runtimes)), host.get("oom_score"), host.get("imports")) == (["runc"], 7, [DROP_INS])


@pytest.mark.parametrize("later", [{"containerd_runtimes": {"crun": {}}}, {}], ids=["kept", "dropped at once"])
def test_an_edit_does_not_keep_the_inventorys_runtime_alive(later):
    host = settled(containerd_runtimes={"crun": {}})
    host.edit(["a"], *V3.runtimes, "crun", "pod_annotations")
    assert [key.rpartition(".")[2] for key in host.settle(**later)] == ["pod_annotations"]
    host.settle()
    assert list(host.get(*V3.runtimes)) == ["runc"]


def test_other_edits_are_replaced_and_named_and_never_come_back(made):
    patches = {"containerd_patches": nested(["a"], *V3.runtimes, "runc", "pod_annotations")}
    host = made(**patches)
    host.edit("debug", "debug", "level")
    host.edit(False, *V3.runtimes, "runc", "options", "SystemdCgroup")
    host.edit(["b"], *V3.runtimes, "runc", "pod_annotations")
    assert sorted(key.rpartition(".")[2] for key in host.settle(**patches)) == [
        "SystemdCgroup",
        "level",
        "pod_annotations",
    ]
    host.settle()
    assert host.get() == settled().get()


@pytest.mark.parametrize(("text", "count"), [("a = ", 1), ("", 0), (None, 0)], ids=["damaged", "empty", "gone"])
def test_a_lost_file_comes_back_with_the_settings_of_others(text, count):
    host = settled("oom_score = 7")
    host.edit(NVIDIA, *V3.runtimes, "nvidia")
    host.settle()
    good, host.files[CONFIG] = host.get(), text
    assert len(host.settle()) == count
    assert host.get() == good


def test_a_run_that_was_cut_before_the_file_was_written_takes_nothing_for_theirs():
    host = settled(containerd_runtimes={"crun": {}})
    before = host.files[CONFIG]
    host.run()
    host.files[CONFIG], host.facts["record"]["replacing"] = before, {CONFIG: before}
    assert host.settle() == []
    assert list(host.get(*V3.runtimes)) == ["runc"]


def test_old_mirrors_can_be_moved_as_the_message_says(made):
    host, registries = made(MIRRORS), {"registries": {"a": {"mirrors": ["https://b"]}}}
    assert f"Move that setting from {CONFIG} to kube_registries" in host.problems(**registries)
    host.edit(None, *V2.images, "registry", "mirrors")
    assert host.settle(**registries) == []
    assert host.get(*V2.images, "registry") == {"config_path": paths.REGISTRY_DIR}


def test_an_outdated_switch_in_the_saved_original_can_be_removed_as_the_message_says(made):
    host = made(f'version = 2\n[plugins."{CRI}"]\nsystemd_cgroup = true\n')
    assert f"Remove it from {CONFIG}" in host.problems(**OLD)
    host.edit(None, *V2.runtime, "systemd_cgroup")
    assert host.settle(**OLD) == []


@pytest.mark.parametrize("text", [None, "version = 2\n"], ids=["moved away", "converted"])
def test_a_file_that_is_too_new_can_be_dealt_with_as_the_message_says(made, text):
    host = made("version = 3")
    assert "Convert the file, or move it away" in host.problems(**OLD)
    host.files[CONFIG] = text
    host.settle(**OLD)
    assert host.get("version") == 2


def test_their_runtime_keeps_its_config_version_through_an_upgrade(made):
    plain, edited, importing = made(**OLD), made(**OLD), made(**OLD)
    edited.edit(NVIDIA, *V2.runtimes, "nvidia")
    importing.edit([DROP_INS], "imports")
    importing.drop_in({"version": 2, **nested(NVIDIA, *V2.runtimes, "nvidia")})
    assert [host.settle() for host in (plain, edited, importing)] == [[], [], []]
    assert [host.get("version") for host in (plain, edited, importing)] == [3, 2, 2]
    assert edited.get(*V2.runtimes, "nvidia") == NVIDIA


@pytest.mark.parametrize("seed", range(4))
def test_any_order_of_edits_and_runs_leaves_exactly_their_runtimes_and_ours(seed):
    chance, host, theirs = random.Random(seed), settled(), set()
    for _ in range(8):
        for name in chance.sample("abc", chance.randrange(3)):
            theirs ^= {name}
            host.edit(NVIDIA if name in theirs else None, *V3.runtimes, name)
        ours = chance.sample("xyz", chance.randrange(3))
        assert host.settle(containerd_runtimes={name: {} for name in ours}) == []
        assert set(host.get(*V3.runtimes)) == {"runc", *theirs, *ours}


def test_their_mirror_keeps_its_place_in_hosts_toml():
    def mirrors(*urls):
        replaced = host.settle(registries={"docker.io": {"mirrors": list(urls)}} if urls else {})
        return list(tomllib.loads(host.files[HOSTS])["host"]), replaced

    host = Host()
    mirrors("https://one")
    ours = tomllib.loads(host.files[HOSTS])
    host.files[HOSTS] = toml_text.dump({**ours, "skip_verify": True, "host": {"http://peer": {}, **ours["host"]}})
    assert mirrors("https://two") == (["http://peer", "https://two"], ["skip_verify"])
    assert mirrors() == (["http://peer"], [])
    host.edit(None, "host", "http://peer", file=HOSTS)
    host.settle()
    assert host.files[HOSTS] is None


def test_a_hosts_toml_of_the_first_release_loses_no_mirror_without_a_copy():
    host = settled(registries={"docker.io": {"mirrors": ["https://one"]}})
    host.forget()
    assert host.settle(registries={"docker.io": {}}) == ["host.https://one.capabilities"]
    assert tomllib.loads(host.files[HOSTS])["host"] == {}


DROP_IN = {
    "a runtime": ({}, {"version": 3, **nested(NVIDIA, *V3.runtimes, "nvidia")}, None),
    "a default runtime": (
        {},
        nested({"default_runtime_name": "nvidia", "runtimes": {"nvidia": NVIDIA}}, *V3.runtime, "containerd"),
        None,
    ),
    "a whole table, before 2.0": (OLD, nested({"runc": NVIDIA, "nvidia": NVIDIA}, *V2.runtimes), None),
    "part of a table, before 2.0": (OLD, nested(NVIDIA, *V2.runtimes, "nvidia"), f"It is overridden in {GPU}"),
    "a table without our registries": (
        {**OLD, "registries": {"a.test": {}}},
        nested(NVIDIA, *V2.runtimes, "runc"),
        f"{GPU} overrides what the containerd patches, kube_containerd_runtimes or kube_registries set: plugins",
    ),
    "a key of a patch": ({"containerd_patches": "oom_score = 1"}, {"oom_score": 2}, "set: oom_score"),
    "no CRI": ({}, {"disabled_plugins": [CRI]}, f"disabled_plugins is set in the imported {GPU}"),
    "a newer version": ({}, {"version": 4}, f"{GPU} has config version 4"),
    "old mirrors": ({}, nested({"a": {}}, *V3.images, "registry", "mirrors"), f"Move that setting from {GPU}"),
    "another runc": ({}, nested("/usr/sbin/runc", *V3.runc_binary), f"{GPU} has containerd use /usr/sbin/runc"),
}


@rows(("variables", "document", "message"), DROP_IN)
def test_a_drop_in_is_judged_before_the_run(variables, document, message):
    host = Host()
    host.drop_in(document)
    problems = host.problems(**variables)
    assert message in problems if message else problems == ""


RUNNING = {"root": "/var/lib/containerd", "state": "/run/containerd", "snapshotter": "overlayfs"}
MOVES = {
    "root": ({"root": "/srv"}, RUNNING, "root would go from '/var/lib/containerd' to '/srv'"),
    "state": ({"state": "/run/b"}, RUNNING, "state would go from"),
    "the snapshotter": (nested("native", *V3.snapshotter), RUNNING, "from 'overlayfs' to 'native'"),
    "its directory": (
        nested("/srv", "plugins", "io.containerd.snapshotter.v1.overlayfs", "root_path"),
        RUNNING,
        "/srv",
    ),
    "the shims' socket": ({"ttrpc": {"address": "/run/t"}}, RUNNING, "ttrpc.address would go"),
    "network namespaces": (nested(True, *V3.runtime, "netns_mounts_under_state_dir"), RUNNING, "False to True"),
    "a dropped patch": ({}, {**RUNNING, "root": "/srv"}, "Set it to the first in kube_containerd_patches."),
    "a daemon that is down": ({"root": "/srv"}, {}, "root would go"),
    "what runs already": ({"root": "/srv/"}, {**RUNNING, "root": "/srv"}, None),
    "another name for the same": ({"state": "/var/run/containerd"}, RUNNING, None),
}


@rows(("patch", "in_use", "message"), MOVES)
def test_state_does_not_move_on_a_member(patch, in_use, message):
    problems = Host(in_use=in_use, answers=bool(in_use)).problems(enrolment=probes.member(), containerd_patches=[patch])
    assert message in problems if message else problems == ""


def test_state_moves_on_a_host_only_while_no_container_runs():
    host, patch = Host(in_use=RUNNING, disks=containerd_facts.disks("/srv")), {"containerd_patches": {"root": "/srv"}}
    assert host.problems(**patch) == ""
    host.facts["has_containers"] = True
    assert "root would go" in host.problems(**patch)


def test_an_edit_of_root_that_keeps_containerd_down_is_repaired():
    host = settled()
    host.edit("/proc/no", "root")
    assert host.settle(enrolment=probes.member()) == ["root"]


DISKS = {
    "overlay": ({"kind": "overlay"}, {}, "is overlay, which the overlayfs snapshotter cannot use"),
    "NFS": ({"kind": "nfs4"}, {}, "is nfs4"),
    "FUSE": ({"kind": "fuse.glusterfs"}, {}, "is fuse.glusterfs"),
    "old XFS": ({"kind": "xfs", "has_d_type": False}, {}, "xfs without d_type"),
    "old ZFS": ({"kind": "zfs", "version": "2.1.11-1"}, {}, "zfs before 2.2"),
    "new ZFS": ({"kind": "zfs", "version": "2.2.2-0"}, {}, None),
    "read-only": ({"read_only": True}, {}, "is read-only"),
    "full": ({"free": 5 << 20}, {}, "has 5 MiB free and needs 1024"),
    "another snapshotter on overlay": ({"kind": "overlay"}, {"snapshotter": "native"}, None),
    "btrfs elsewhere": ({}, {"snapshotter": "btrfs"}, "the btrfs snapshotter needs btrfs"),
    "a misspelt snapshotter": ({}, {"snapshotter": "overlay"}, "has no snapshotter 'overlay'"),
}


@rows(("disk", "images", "message"), DISKS)
def test_the_disk_under_the_root_must_suit_the_snapshotter(disk, images, message):
    host = Host('root = "/srv"', disks=containerd_facts.disks("/srv", **disk))
    problems = host.problems(containerd_patches={"plugins": {IMAGES: images}})
    assert message in problems if message else problems == ""


def test_the_probe_is_asked_about_every_root_and_import_of_the_patches():
    asked = questions(
        nodes.settings(
            containerd_patches=['root = "/a"\nimports = ["x"]', "[broken", {"plugins": {"p": {"root_path": "/b"}}}],
            containerd_json_patches=[
                {"op": "add", "path": "/imports/-", "value": "y"},
                {"version": 2, "patch": [{"op": "add", "path": "/root", "value": "/c"}]},
            ],
        )
    )
    assert (asked["roots"], asked["imports"]) == (["/a", "/b", "/c"], [DROP_INS, "x", "y"])


def test_the_probe_finds_imports_without_a_parser():
    text = 'imports = [ # "no"\n  "/a\\u0041]", # one\n  \'b#\',\n]\nother = ["c"]\n"root"=\'/d\'\n'
    assert config_files.strings_of("imports", text) == tomllib.loads(text)["imports"]
    assert config_files.strings_of("root", text) == ["/d"]
