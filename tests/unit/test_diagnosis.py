"""What the archive of `diagnose` shows, hides and cuts."""

import base64
import json
import os
import random
import tarfile
from datetime import UTC, datetime
from urllib.parse import quote

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.diagnosis import logs
from ansible_collections.baremetal.kube.plugins.module_utils.diagnosis.host import Collected
from ansible_collections.baremetal.kube.plugins.module_utils.diagnosis.logs import Excerpt
from ansible_collections.baremetal.kube.plugins.module_utils.diagnosis.masking import Masker
from ansible_collections.baremetal.kube.plugins.module_utils.diagnosis.sifting import Sifter
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.plugin_utils.diagnosis import archive, part
from ansible_collections.baremetal.kube.plugins.plugin_utils.diagnosis.inventory import Inventory, may_hold_secrets
from support import diagnoses
from support.diagnoses import encoded

SECRET = "q7-vault-9xk2m4p8w1z5"
NOW = datetime(2030, 1, 2, 3, 4, 5, tzinfo=UTC)
MANIFEST = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}}


def masker_of(name, value):
    assert may_hold_secrets(name)
    found = Inventory()
    found.add(name, value)
    return Masker(found.sifter.secrets)


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("kube_registries", {"a": {"username": "u", "password": "letmein"}}, "letmein"),
        ("kube_registries", {"a": {"pasword": SECRET}}, SECRET),
        ("kube_registries", '{"a": {"password": "with space, and comma"}}', "with space, and comma"),
        ("kube_https_proxy", "http://u:p%40ss-word@proxy:3128", "p@ss-word"),
        ("https_proxy", "http://u:letmein@proxy:3128", "letmein"),
        ("kube_backup_passphrase", "correct horse battery", "correct horse battery"),
        ("kube_backup_passphrase", 12345678, "12345678"),
        ("kube_join_token", "abc123.abcdefghijklmnop", "abcdefghijklmnop"),
        ("kube_kubernetes_url", f"https://{SECRET}@mirror/release", SECRET),
        ("kube_kubelet_extra_args", {"manifest-url-header": "X-Site:plainword"}, "plainword"),
        ("kube_kubelet_extra_args", [f"--anything={SECRET}"], SECRET),
        ("kube_kubelet_config", {"staticPodURLHeader": {"X-Site": ["plainword"]}}, "plainword"),
        ("kube_kubelet_config", {"staticPodURL": f"https://pods.example/a?k={SECRET}"}, SECRET),
        ("kube_containerd_patches", ['[a.auth]\npassword = "letmein"\n'], "letmein"),
        ("kube_containerd_patches", [f'[a]\nauth = "{encoded("robot:plainword")}"\n'], "plainword"),
        ("kube_containerd_patches", [f'[a.header]\nA = "Basic {encoded("robot:plainword")}"\n'], "plainword"),
        ("kube_containerd_patches", ['[broken\npassword = "letmein"\n'], "letmein"),
        ("kube_containerd_json_patches", [[{"op": "add", "path": "/a/password", "value": "letmein"}]], "letmein"),
        ("kube_kubeadm_patches", "extraArgs:\n- name: oidc-client-secret\n  value: letmein\n", "letmein"),
        ("kube_static_pod_patches", {"etcd": {"args": ["--password", "letmein"]}}, "letmein"),
        ("kube_control_plane_files", {"/etc/a.csv": {"content": f"{SECRET},robot,1\n"}}, SECRET),
        ("kube_control_plane_files", {"/etc/a": {"content": "users:\n- user:\n    token: letmein\n"}}, "letmein"),
        ("kube_helm_releases", [{"values": {"hook": "https://chat.example/T0/Xy12Ab34Cd56"}}], "Xy12Ab34Cd56"),
        ("kube_helm_releases", [{"values": {"db": {"rootPassword": "letmein"}}}], "letmein"),
        ("kube_manifests", [MANIFEST | {"data": {"a": encoded("plainword")}}], "plainword"),
        ("kube_manifests", json.dumps(MANIFEST | {"stringData": {"a": "plainword"}}), "plainword"),
        ("kube_manifests", [MANIFEST | {"stringData": {"name": "u", "url": "sql://u:letmein@db/a"}}], "letmein"),
        ("ansible_become_pass", "letmein", "letmein"),
        ("ansible_password", "/x9/letmein", "/x9/letmein"),
        ("vault_all", {"a": {"b": "plainword"}}, "plainword"),
    ],
)
def test_a_secret_of_the_inventory_is_masked_in_a_log(name, value, secret):
    assert masker_of(name, value).all(f"saw {secret} here") == "saw ******** here"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_so_is_one_in_a_file_that_a_variable_names(tmp_path, encoding):
    text = json.dumps(MANIFEST | {"data": {"a": encoded("plainword")}}, indent=1).replace("\n", "\r\n")
    (tmp_path / "a.yaml").write_text(text, encoding)
    for name, value in {
        "kube_manifests": [str(tmp_path)],
        "kube_helm_releases": [{"values": str(tmp_path / "a.yaml")}],
        "kube_control_plane_files": {"/etc/a": {"src": str(tmp_path / "a.yaml")}},
    }.items():
        assert masker_of(name, value).all("plainword") == "********"


def test_ordinary_settings_are_shown():
    document = {
        "command": [
            *("kube-apiserver", "--enable-bootstrap-token-auth=true", "--authorization-mode=Node,RBAC"),
            *("--service-cluster-ip-range=10.96.0.0/16,fd00:10:96::/112", "--etcd-servers=https://[fd00::1]:2379"),
            *("--tls-private-key-file=/etc/kubernetes/pki/apiserver.key", "--hostname-override=rack-7-host-12"),
            *("--service-account-issuer=https://kubernetes.default.svc.cluster.local", "--feature-gates=A1B2C3=true"),
        ],
        "image": "registry.k8s.io/etcd:3.5.16-0",
        "evictionHard": {"memory.available": "500Mi", "nodefs.available": "10%"},
        "timeouts": ["4m0s", "1h30m0s", "100ms", 262144, None, True],
        "tolerations": [{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}],
        "bootstrapToken": {"server": "192.0.2.11:6443", "expiration": "2030-01-02T03:04:05Z"},
        "endpoint": "unix:///run/containerd/containerd.sock",
    }
    sifter = Sifter()
    assert (sifter.sift(document), sifter.secrets) == (document, set())


def test_a_hosts_own_settings_are_sifted_and_then_masked_in_its_logs():
    pod = {"command": ["etcd", f"--by-hand={SECRET}", "--name=cp1"], "env": [{"name": "A", "value": "plain"}]}
    documents = {
        "pod.yaml": f"# a-comment\n{json.dumps(pod)}",
        "hosts.toml": '[host.a.header]\nX-Site = "plainword"\n',
        "broken.toml": '[a\npassword = "letmein"\n',
    }
    found = part.of(Collected({"../log": f"{SECRET} plainword letmein\n"}, documents), [])
    assert found.texts.pop("_/log") == "******** ******** ********\n"
    assert list(found.summary.missing) == ["broken.toml"]
    shown = "".join(found.texts.values())
    assert [text in shown for text in ("--by-hand=********", "--name=cp1", "X-Site")] == [True] * 3
    assert [text in shown for text in (SECRET, "plain", "a-comment")] == [False] * 3


def test_a_secret_is_masked_however_it_is_spelt_or_cut():
    chance = random.Random(1)
    for _ in range(200):
        secret = "".join(chance.choices('abcXYZ019 "\\<&/é', k=chance.randint(16, 40))).strip() + "z"
        cut, around = chance.randint(12, len(secret)), chance.randbytes(chance.randint(0, 5))
        spellings = [secret[:cut], secret[-cut:], json.dumps(secret)[1:-1], quote(secret, safe="")]
        masker = Masker([secret])
        assert {masker.known(f"[{text}]") for text in spellings} == {"[********]"}
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            left = masker.known(encode(around + secret.encode() + around).decode()).replace("********", "")
            assert len(left) <= len(encode(around)) * 2 + 6


def test_a_short_secret_is_masked_only_as_a_word():
    assert Masker(["root"]).known("root chroot root:x") == "******** chroot ********:x"


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        (f"key {base64.b64encode(bytes(range(200, 232))).decode()}", "key ********"),
        (f"key {base64.urlsafe_b64encode(random.Random(1).randbytes(72)).decode()}", "key ********"),
        (f"token eyJhbGciOiJSUzI1NiJ9{'aB3' * 20}.eyJzdWIiOiJhIn0.c2ln-a_b", "token ********"),
        (
            "{Username:u Password:a1 Auth:b2 IdentityToken:}",
            "{Username:u Password:******** Auth:******** IdentityToken:}",
        ),
        ("GET https://a/b?X-Amz-Signature=0f3&x=1", "GET https://a/b?X-Amz-Signature=********&x=1"),
        (f"container {'0123456789abcdef' * 4}", None),
        ("GET /apis/apps/v1/namespaces/default/deployments/web/status", None),
        ("gate InPlacePodVerticalScalingExclusiveCPUsAndMoreWords", None),
    ],
)
def test_an_unknown_secret_is_masked_by_its_shape(line, shown):
    assert Masker([]).all(line) == (shown or line)


def container_log(directory, lines, limit=1 << 20, since=0):
    stamped = (line if line[0] == "2" else f"2030-01-02T03:04:05.1Z stderr {line}" for line in lines)
    (directory / "0.log").write_text("".join(f"{line}\n" for line in stamped))
    found = logs.container(str(directory / "0.log"), since, limit)
    return [line.partition(" ")[2] for line in found.lines], found.is_cut


@pytest.mark.parametrize(
    ("lines", "kept"),
    [
        (
            ['err="container &Container{Env:[]EnvVar{{Value:S,},},} start failed in pod a: ErrImagePull"'],
            ['err="container [left out] start failed in pod a: ErrImagePull"'],
        ),
        (['"Probe failed" pod="a/b" output="S"'], ['"Probe failed" pod="a/b" [left out]']),
        (['"Probe failed" output=<', "\tS", "\tS", " >", "next"], ['"Probe failed" [left out]', "next"]),
        (["Error err=<", "\tthe cause", "\tS", " >"], ["Error err=<", "the cause"]),
        (['"ExecSync failed" cmd=["sh","S"]'], ['"ExecSync failed" [left out]']),
        (['"Unable to write" event="&Event{Message:S}"'], ['"Unable to write" event="[left out]']),
        ([r'patch "{\"metadata\":{\"a\":\"S\"}}" for pod \"a\": EOF'], [r'patch "[left out] for pod \"a\": EOF']),
        (['{"kind":"Event","auditID":"1","requestURI":"S"}'], []),
        (["RunPodSandbox for &PodSandboxMetadata{Name:a,}"], None),
        (["panic: no", "main.run()", "\tk8s.io/main.go:12 +0x1"], None),
    ],
)
def test_what_a_log_quotes_of_a_workload_is_left_out(tmp_path, lines, kept):
    assert container_log(tmp_path, [f"F {line}" for line in lines]) == (lines if kept is None else kept, False)


def test_no_limit_leaves_a_part_of_a_line(tmp_path):
    lines = ["F first", "P begins", "P goes on", "F ends", "F second", "F third"]
    whole, _ = container_log(tmp_path, lines)
    assert whole == ["first", "[left out: a line of more than 4096 bytes]", "second", "third"]
    for limit in range(1, os.path.getsize(tmp_path / "0.log")):
        kept, is_cut = container_log(tmp_path, lines, limit)
        assert is_cut
        assert kept == whole[len(whole) - len(kept) :]


def test_hours_count_in_any_time_zone(tmp_path):
    lines = ["2030-01-02T05:00:00.1+02:00 stdout F old", "2030-01-01T23:00:00.1-05:00 stdout F new"]
    assert container_log(tmp_path, lines, since=NOW.timestamp()) == (["new"], False)


def test_a_command_that_never_ends_is_read_up_to_the_limit():
    assert logs.command(["yes"], 7) == Excerpt(["y"] * 3, is_cut=True)
    assert logs.command(["false"], 7).error == "false ended with status 1."


def test_small_members_leave_their_share_to_large_ones_and_a_log_keeps_its_end():
    found, many = Collected(), [f"{number:03}" for number in range(1000)]
    found.add({"log": Excerpt(many, is_log=True), "list": Excerpt(many), "small": Excerpt(["abc"])}, 20)
    assert found.texts == {"small": "abc\n", "log": "998\n999\n", "list": "000\n001\n"}
    assert found.cut == ["log", "list"]


@pytest.mark.parametrize(("hosts", "control_planes"), [(1, 1), (3, 0), (40, 3), (500, 5), (5000, 5)])
def test_the_hosts_shares_stay_within_the_whole(hosts, control_planes):
    large, small = (archive.share(hosts, control_planes, kind) for kind in (True, False))
    assert 0 < small <= large <= archive.ONE_HOST
    assert control_planes * large + (hosts - control_planes) * small <= archive.ALL_HOSTS


def test_only_an_earlier_archive_is_replaced_and_only_by_a_whole_one(tmp_path):
    def failing():
        yield "a", "new"
        raise KubeError("lost")

    path = tmp_path / "archive"
    archive.write(str(path), NOW, {}, [("a", "earlier")])
    archive.check_target(str(path))
    with pytest.raises(KubeError, match="lost"):
        archive.write(str(path), NOW, {}, failing())
    assert (list(tmp_path.iterdir()), diagnoses.members(path)["a"]) == ([path], "earlier")

    (tmp_path / "text").write_text("mine")
    (tmp_path / "link").symlink_to("text")
    (tmp_path / "half").write_bytes(path.read_bytes()[:40])
    os.mkfifo(tmp_path / "pipe")
    with tarfile.open(tmp_path / "tar", "w:gz") as other:
        other.add(tmp_path / "text", archive.MANIFEST)
    for name in ("text", "link", "half", "pipe", "tar", "text/below"):
        with pytest.raises(KubeError, match="another path"):
            archive.check_target(str(tmp_path / name))
