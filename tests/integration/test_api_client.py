"""The API client against a real API server."""

import base64
import os
import socket
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
import yaml
from ansible_collections.baremetal.kube.plugins.module_utils.clients import document, kubeconfig, patient
from ansible_collections.baremetal.kube.plugins.module_utils.clients.client import (
    ApiError,
    Client,
    Unreachable,
    Untrusted,
)
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from labkit import programs
from support import loopback, pki
from support.apiserver import NODES
from support.lateness import late_answer


@pytest.fixture
def connect(apiserver, tmp_path):
    """Returns a Client whose cluster entry has some keys changed, or removed by None."""

    def connect(changes=None, user=None):
        cluster = {**apiserver.cluster, **(changes or {})}
        return Client.from_kubeconfig(
            pki.write_kubeconfig(tmp_path / "config", cluster, user or {"token": apiserver.token})
        )

    return connect


def works(client):
    return client.get(NODES, {"limit": 1})["kind"] == "NodeList"


def test_every_verb(apiserver, node_name):
    client, path = apiserver.admin, f"{NODES}/{node_name}"
    body = {"metadata": {"name": node_name}}
    client.create(NODES, body, {"dryRun": "All"})
    created = client.create(NODES, body)
    assert client.merge_patch(path, {"metadata": {"labels": {"a": "b"}}})["metadata"]["labels"] == {"a": "b"}
    with pytest.raises(ApiError) as stale:
        client.replace(path, created)
    assert (stale.value.status, stale.value.reason) == (409, "Conflict")
    assert client.replace(path, {**client.get(path), "spec": {"unschedulable": True}})["spec"]["unschedulable"]
    client.delete(path)
    with pytest.raises(ApiError, match=f'404 NotFound: nodes "{node_name}" not found'):
        client.get(path)
    assert client.text("/livez") == "ok"


def test_large_bodies(apiserver, node_name):
    data = {"text": "é" * 400_000}
    body = {"metadata": {"name": node_name}, "data": data}
    assert apiserver.admin.create("/api/v1/namespaces/kube-system/configmaps", body)["data"] == data


def test_threads_share_a_client(apiserver):
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(works, [apiserver.admin] * 24))


def test_watch_from_a_forgotten_version_is_410(apiserver, node_name):
    version = apiserver.create_node(node_name)["metadata"]["resourceVersion"]
    apiserver.admin.delete(f"{NODES}/{node_name}")
    apiserver.stop()
    apiserver.start()
    with pytest.raises(ApiError) as gone:
        list(apiserver.admin.watch(NODES, version, timeout=5))
    assert gone.value.status == 410


def test_token_file_wins(apiserver, connect, tmp_path):
    (tmp_path / "token").write_text(apiserver.token + "\n")
    assert works(connect(user={"token": "wrong", "tokenFile": "token"}))


def test_tls_server_name(connect):
    assert works(connect({"tls-server-name": "kubernetes"}))
    with pytest.raises(Unreachable, match="not valid for 'elsewhere'"):
        works(connect({"tls-server-name": "elsewhere"}))


@pytest.mark.parametrize("authority", [None, pki.encoded(pki.Authority("other").certificate)], ids=["none", "other"])
def test_server_is_verified(connect, authority):
    with pytest.raises(Unreachable, match="TLS certificate is not trusted"):
        works(connect({"certificate-authority-data": authority}))


def test_verification_can_be_switched_off(connect):
    assert works(connect({"certificate-authority-data": None, "insecure-skip-tls-verify": True}))


def test_key_is_loaded_where_there_is_no_memfd(apiserver, monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    assert works(Client.from_kubeconfig(apiserver.admin_kubeconfig))


def test_key_of_another_certificate(apiserver, connect):
    pair = apiserver.authority.issue("one")._replace(key=apiserver.authority.issue("other").key)
    with pytest.raises(KubeError, match="not a pair"):
        connect(user=pair.as_user())


@pytest.mark.parametrize("scheme", ["http", "https", "socks5"])
def test_proxy_url(apiserver, connect, tmp_path, scheme):
    heard = []

    def proxy(connection):
        if scheme == "socks5":
            for answer in (b"\x05\x02", b"\x01\x00", b"\x05\x00\x00\x01" + bytes(6)):
                heard.append(connection.recv(100))
                connection.sendall(answer)
        else:
            heard.extend(loopback.read_head(connection).splitlines())
            connection.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
        with socket.create_connection(("127.0.0.1", apiserver.port)) as upstream:
            loopback.relay(connection, upstream)

    tls = apiserver.authority.issue("proxy", hosts=["127.0.0.1"]).server_context(tmp_path)
    with loopback.serving(proxy, tls if scheme == "https" else None) as port:
        assert works(connect({"proxy-url": f"{scheme}://me:p%40ss@127.0.0.1:{port}"}))
    if scheme == "socks5":
        assert heard[1:] == [
            b"\x01\x02me\x04p@ss",
            b"\x05\x01\x00\x01\x7f\0\0\x01" + apiserver.port.to_bytes(2),
        ]
    else:
        assert heard[0] == f"CONNECT 127.0.0.1:{apiserver.port} HTTP/1.1"
        assert f"Proxy-Authorization: Basic {base64.b64encode(b'me:p@ss').decode()}" in heard


class TestYamlThroughKubectl:
    @pytest.fixture(autouse=True)
    def _kubectl_only(self, monkeypatch):
        def missing(_):
            raise ImportError

        def other_form(_):
            raise document.machine_yaml.OtherForm

        monkeypatch.setattr(document, "_from_pyyaml", missing)
        monkeypatch.setattr(document.machine_yaml, "load", other_form)
        monkeypatch.setenv("PATH", str(programs.kubernetes()), prepend=os.pathsep)

    def test_reads_data_and_relative_files(self, apiserver, tmp_path):
        apiserver.authority.issue("admin", ["system:masters"]).write(tmp_path / "me.pem")
        data = pki.kubeconfig(apiserver.cluster, {"client-certificate": "me.pem", "client-key": "me.pem"})
        (tmp_path / "config").write_text(yaml.safe_dump(data), encoding="utf-8-sig", newline="\r\n")
        assert works(Client.from_kubeconfig(tmp_path / "config"))

    def test_wrapper_that_reads_the_file_first(self, apiserver, tmp_path, monkeypatch):
        wrapper = tmp_path / "kubectl"
        wrapper.write_text(f'#!/bin/sh\ncat "$7" >/dev/null\nexec {programs.kubernetes()}/kubectl "$@"\n')
        wrapper.chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
        (tmp_path / "config").write_text(yaml.safe_dump(pki.kubeconfig(apiserver.cluster, {})))
        assert kubeconfig.load(tmp_path / "config").server == apiserver.url

    @pytest.mark.parametrize("text", ["users: hunter2", "a: b\ntoken: [hunter2"])
    def test_error_quotes_nothing(self, text, tmp_path):
        (tmp_path / "config").write_text(text)
        with pytest.raises(KubeError, match=r"not take it for a kubeconfig|valid YAML") as error:
            kubeconfig.load(tmp_path / "config")
        assert "hunter2" not in str(error.value)


def test_a_server_that_is_gone_uses_up_the_patience_of_a_client_once_and_an_answer_renews_it(apiserver, monkeypatch):
    monkeypatch.setattr(patient, "PATIENCE", 0.1)
    client = patient.PatientClient.from_kubeconfig(apiserver.admin_kubeconfig)
    with mock.patch.object(Client, "_call", side_effect=Unreachable("refused")) as tries:
        with pytest.raises(Unreachable, match="refused"):
            works(client)
        tries.reset_mock()
        with pytest.raises(Unreachable, match="refused"):
            works(client)
        assert tries.call_count == 1
    assert works(client)
    monkeypatch.undo()
    with late_answer(0):
        assert works(client)


def test_a_patient_client_does_not_try_again_with_a_server_that_it_distrusts(apiserver):
    client = patient.PatientClient(kubeconfig.Kubeconfig(server=apiserver.url, ca_pem=pki.Authority().certificate))
    with mock.patch.object(Client, "_call", autospec=True, side_effect=Client._call) as tries, pytest.raises(Untrusted):
        works(client)
    assert tries.call_count == 1
