"""kubelet_envfile on real files."""

import stat
import subprocess
from functools import partial

import pytest
from labkit import programs
from support import modules

succeed = partial(modules.succeed, "kubelet_envfile", resolv_conf="omit")
refuse = partial(modules.refuse, "kubelet_envfile")

EVERY_OPTION = {
    "node_name": "w1",
    "node_ips": ["FD00::0:5", "10.0.0.5"],
    "address": "10.0.0.5",
    "labels": {"rack": 7, "example.com/gpu": True},
    "taints": ["z=1:NoSchedule", {"key": "a", "effect": "NoExecute"}],
    "runtime": "containerd",
    "resolv_conf": "/etc/pods.conf",
    "cloud_provider": "external",
    "extra_args": {"--max_pods": 200, "eviction-hard": {"memory.available": "1Gi"}, "fail-swap-on": False},
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "lib/kubelet/flags.env"


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_life_of_the_file(path, tmp_path):
    options = {"path": path, "variable": "KUBELET_KUBEADM_ARGS", "node_name": "w1", "extra_args": {"v": 2}}
    plan = succeed(**options, check=True, diff=True)
    assert list(tmp_path.iterdir()) == []

    first = succeed(**options, diff=True)
    assert first["flags"] == ["--hostname-override=w1", "--v=2"]
    assert (first["changed"], first["paths"], first["diff"]) == (True, plan["paths"], plan["diff"])
    assert path.read_text() == 'KUBELET_KUBEADM_ARGS="--hostname-override=w1 --v=2"\n'
    assert [mode(path), mode(path.parent), mode(path.parent.parent)] == [0o644, 0o700, 0o700]

    path.write_text("# By hand\nKUBELET_KUBEADM_ARGS = --hostname-override='w1'   --v=2")
    before = modules.snapshot(tmp_path)
    assert not succeed(**options)["changed"]
    assert modules.snapshot(tmp_path) == before

    path.chmod(0o666)
    inode = path.stat().st_ino
    assert succeed(**options)["changed"]
    assert (mode(path), path.stat().st_ino != inode) == (0o644, True)


def test_path_alone_is_enough(path):
    assert modules.succeed("kubelet_envfile", path=path)["changed"]
    assert [succeed(path=path, state="absent")["changed"] for _ in range(2)] == [True, False]
    assert not path.exists()


def test_other_variables_stay_and_stay_secret(tmp_path):
    path = tmp_path / "kubelet"
    others = "# Proxy\nHTTPS_PROXY=http://me:hunter2@proxy:3128\nLICENCE=hunter2\n"
    path.write_text("KUBELET_EXTRA_ARGS=\n" + others)
    path.chmod(0o600)
    assert "hunter2" not in str(succeed(path=path, node_name="w1", diff=True))
    assert (path.read_text(), mode(path)) == ('KUBELET_EXTRA_ARGS="--hostname-override=w1"\n' + others, 0o600)
    assert "hunter2" not in str(succeed(path=path, state="absent", diff=True))
    assert (path.read_text(), mode(path)) == (others, 0o600)


UNEDITABLE = {
    "Latin-1": (b"A=1\n# caf\xe9\n", "Line 2 is not UTF-8"),
    "UTF-16": ("A=1\n".encode("utf-16"), "Line 1 is not UTF-8"),
    "an open quote": (b'A=1\nKUBELET_EXTRA_ARGS="--v=2\nB=2\n', "line 2 is never closed"),
}


@pytest.mark.parametrize(("content", "expected"), UNEDITABLE.values(), ids=list(UNEDITABLE))
def test_file_that_an_edit_would_damage(tmp_path, content, expected):
    path = tmp_path / "kubelet"
    path.write_bytes(content)
    assert expected in refuse(path=path, node_name="w1")
    assert path.read_bytes() == content


def test_all_problems_are_reported_before_any_change(path, tmp_path):
    bad = {
        "variable": "2 B",
        "kubernetes_version": 1.3,
        "node_name": "W_1",
        "node_ips": ["10.0.0.256"],
        "labels": {"node-role.kubernetes.io/worker": ""},
        "taints": ["a:Never"],
        "cloud_provider": "aws",
        "resolv_conf": "relative",
        "extra_args": {"v": "1\n2"},
        "mode": "rw",
    }
    lines = refuse(path=path, **bad).splitlines()
    assert lines[0] == "kubelet_envfile has 10 problems. Nothing was changed."
    assert {line[2:].partition(":")[0] for line in lines[1:]} == set(bad)
    assert list(tmp_path.iterdir()) == []


def test_refuses_what_cannot_work(path, tmp_path):
    assert "is not a regular file" in refuse(path=tmp_path)
    assert "docker" in refuse(path=path, runtime="docker")
    assert "Linux allows 131071" in refuse(path=path, extra_args={"provider-id": "x" * 131072})


def test_real_kubelet_parses_every_flag(path):
    flags = succeed(path=path, kubernetes_version="v1.34.3", **EVERY_OPTION)["flags"]
    assert len(flags) == 11
    done = subprocess.run([programs.kubernetes() / "kubelet", *flags, "--version"], capture_output=True, text=True)
    assert (done.returncode, done.stdout.split()[:1]) == (0, ["Kubernetes"]), done.stderr


def test_playbook(path, tmp_path):
    task = {"baremetal.kube.kubelet_envfile": {"path": path, **EVERY_OPTION}}
    output = modules.playbook(tmp_path, [task, task], "--diff")
    assert "changed=1" in output
    assert "[WARNING]" not in output
    assert f"+{path.read_text()}" in output
    assert "--node-ip=fd00::5,10.0.0.5 --node-labels=example.com/gpu=true,rack=7 " in output


def test_a_secret_flag_reaches_only_the_file(path, tmp_path):
    def task(header):
        flags = {"manifest-url-header": header, "manifest-url": "https://a.test/p?sig=hunter2", "v": 2}
        return {"baremetal.kube.kubelet_envfile": {"path": path, "resolv_conf": "omit", "extra_args": flags}}

    last = task('X-A:"a" hunter2, X-B:hunter2')
    output = modules.playbook(tmp_path, [task("X-A:hunter2"), last, last], "--diff", "-vvv")
    assert ("changed=2" in output, "--v=2" in output, "hunter2" in output) == (True, True, False)
    assert (path.read_text().count("hunter2"), mode(path)) == (3, 0o600)
