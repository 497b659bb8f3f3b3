"""Each kind of file that users write reads the same however an editor has saved it."""

import codecs
import json
import ssl
import subprocess
import textwrap

import pytest
import yaml
from ansible_collections.baremetal.kube.plugins.module_utils import text
from ansible_collections.baremetal.kube.plugins.module_utils.cilium import netconf
from ansible_collections.baremetal.kube.plugins.module_utils.clients import kubeconfig
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.kubelet import envfile
from ansible_collections.baremetal.kube.plugins.module_utils.system import environment
from ansible_collections.baremetal.kube.plugins.module_utils.system.changes import Changes
from ansible_collections.baremetal.kube.plugins.modules.kubelet_envfile import ARGUMENT_SPEC
from support import nodes, pki
from support.samples import AUTHORITY, meaning
from support.tables import assert_only, rows

SAVED = {
    "CRLF": lambda clean: clean.replace("\n", "\r\n").encode(),
    "CR": lambda clean: clean.replace("\n", "\r").encode(),
    "no final newline": lambda clean: clean.rstrip().encode(),
    "spaces at the ends of lines": lambda clean: clean.replace("\n", "  \n").encode(),
    "empty lines around": lambda clean: f"\n{clean}\n \n".encode(),
    "a comment": lambda clean: f"# Größe\n{clean}".encode(),
    "UTF-8 with a BOM": lambda clean: clean.replace("\n", "\r\n").encode("utf-8-sig"),
}
WIDE = {
    "UTF-16": lambda clean: codecs.BOM_UTF16_LE + clean.replace("\n", "\r\n").encode("utf-16-le"),
    "UTF-16, big-endian": lambda clean: codecs.BOM_UTF16_BE + clean.replace("\n", "\r\n").encode("utf-16-be"),
}


def by_path(name):
    return lambda path: getattr(nodes.settings(**{name: str(path)}), name)


def by_lookup(name):
    """As lookup('file') hands it over."""
    return lambda path: meaning(nodes.settings(**{name: path.read_bytes().decode(errors="surrogateescape").rstrip()}))


KUBECONFIG = pki.kubeconfig(
    {"server": "https://api.test", "certificate-authority-data": pki.encoded(AUTHORITY.certificate)}, {"token": "t"}
)
FILES = {
    "a kubeconfig": (yaml.safe_dump(KUBECONFIG), kubeconfig.load),
    "a kubeconfig's CA": (AUTHORITY.certificate, lambda path: kubeconfig.pem_file(str(path), "certificate-authority")),
    "a certificate": (AUTHORITY.certificate, by_path("signing_ca_cert")),
    "a key": (AUTHORITY.key, by_path("signing_ca_key")),
    "a certificate's text": (AUTHORITY.certificate, by_lookup("signing_ca_cert")),
    "a key's text": (AUTHORITY.key, by_lookup("signing_ca_key")),
    "a kubeadm patch": ("kind: ClusterConfiguration\ndns:\n  disabled: true\n", by_lookup("kubeadm_patches")),
    "a containerd patch": ('[debug]\nlevel = "debug"\n', by_lookup("containerd_patches")),
    "a JSON patch": ('[\n{"op": "add", "path": "/a", "value": 1}\n]\n', by_lookup("containerd_json_patches")),
    "kubelet settings": ("maxPods: 200\nkubeReserved:\n  cpu: 1\n", by_lookup("kubelet_config")),
    "sysctls": ("vm.a = 1\nvm.b = 2 3\n", by_lookup("host_sysctls")),
    "a list": ("jq\ngit\n", by_lookup("host_packages")),
    "an env file": ("A=b\nNODE_NAME=w1\n", lambda path: environment.as_meant(text.read(str(path), text.decode))),
    "a containerd patch in YAML": ("debug:\n  level: debug\n", by_lookup("containerd_patches")),
}
PASTED_PEM = {
    "indented": lambda pem: textwrap.indent(pem, "    "),
    "with spaces for line breaks": lambda pem: pem.replace("\n", " "),
    "without line breaks": lambda pem: pem.replace("\n", ""),
    "with escaped line breaks": lambda pem: pem.replace("\n", "\\r\\n"),
}
NOT_PEM = {
    "DER, as Windows exports it": (ssl.PEM_cert_to_DER_cert(AUTHORITY.certificate), "is DER"),
    "cut short": (AUTHORITY.certificate[:200].encode(), "damaged or cut short"),
    "a key": (AUTHORITY.key.encode(), "holds no PEM certificate"),
    "half a surrogate pair": (codecs.BOM_UTF16_LE + b"\0\xd8a\0", "Line 1 is not UTF-8"),
    "too large": (b" " * (text.MAX_BYTES + 1), "larger than 4 MiB"),
}
AS_A_SHELL_READS_IT = {
    "export": "export\t NODE_NAME=w1",
    "the last one counts": "NODE_NAME=old\nexport NODE_NAME='w1'",
    "a comment after the value": "NODE_NAME=w1  # it's ours\n",
    "a comment after quotes": 'NODE_NAME = "w1" # ours',
}
FOR_SYSTEMD = {
    "clean": ("B=1\r\n", None),
    "export": ("export B=1\n", "systemd does not read B from"),
    "a BOM": ("\ufeffB=1\n", "systemd does not read B from"),
    "a BOM before a comment": ("\ufeff# a=b\nB=1\n", None),
    "our own variable, which gets a line that counts": ("export KUBELET_EXTRA_ARGS=--v=1\n", None),
}


@rows(("clean", "read"), FILES)
@rows("save", SAVED)
def test_a_file_reads_as_the_clean_one(tmp_path, clean, read, save):
    (tmp_path / "clean").write_text(clean)
    (tmp_path / "saved").write_bytes(save(clean))
    expected = read(tmp_path / "clean")
    assert expected
    assert not isinstance(expected, dict) or not expected.get("problems")
    assert read(tmp_path / "saved") == expected


@rows("dump", {"YAML": yaml.safe_dump, "JSON": json.dumps})
@rows("save", WIDE)
def test_a_kubeconfig_may_be_utf_16(dump, save):
    assert kubeconfig.parse(save(dump(KUBECONFIG)), "config") == kubeconfig.parse(dump(KUBECONFIG).encode(), "config")


@rows(("clean", "read"), {name: row for name, row in FILES.items() if name != "a kubeconfig"})
@rows("save", WIDE)
def test_any_other_file_in_utf_16_is_refused_with_the_remedy(tmp_path, clean, read, save):
    (tmp_path / "saved").write_bytes(save(clean))
    with pytest.raises(KubeError, match=r"Line 1 is not UTF-8 text\. Save the file as UTF-8"):
        read(tmp_path / "saved")


@rows(("clean", "read"), FILES)
def test_the_line_of_another_encoding_is_named(tmp_path, clean, read):
    (tmp_path / "saved").write_bytes(f"\n# Größe\n{clean}".encode("latin-1"))
    with pytest.raises(KubeError, match="Line 2 is not UTF-8"):
        read(tmp_path / "saved")


def test_a_certificate_with_the_serial_number_0_draws_no_warning(recwarn):
    command = ["openssl", "req", "-x509", "-key", "/dev/stdin", "-subj", "/CN=kubernetes", "-set_serial", "0"]
    pem = subprocess.run(command, input=AUTHORITY.key, capture_output=True, text=True, check=True).stdout
    assert (nodes.settings(signing_ca_cert=pem).signing_ca_cert, list(recwarn)) == (pem, [])


@rows("save", {name: save for name, save in (SAVED | WIDE).items() if name != "a comment"})
def test_a_cni_configuration(tmp_path, save):
    (tmp_path / "saved").write_bytes(save('{\n"type": "cilium-cni"\n}\n'))
    assert netconf.load(str(tmp_path / "saved")) == {"type": "cilium-cni"}


@rows("paste", PASTED_PEM)
def test_pem_text_is_laid_out_anew(paste):
    found = nodes.settings(signing_ca_cert=paste(AUTHORITY.certificate * 2), signing_ca_key=paste(AUTHORITY.key))
    assert (found.signing_ca_cert, found.signing_ca_key) == (AUTHORITY.certificate * 2, AUTHORITY.key)


@rows(("content", "message"), NOT_PEM)
def test_what_is_no_certificate_is_named(tmp_path, content, message):
    (tmp_path / "ca").write_bytes(content)
    with pytest.raises(KubeError, match=message):
        nodes.settings(signing_ca_cert=str(tmp_path / "ca"))


@rows("content", AS_A_SHELL_READS_IT)
def test_an_env_file_that_systemd_does_not_read(content):
    assert environment.as_meant(content) == {"NODE_NAME": "w1"}


def edit(path):
    changes = Changes(check_mode=False)
    defaults = {name: spec.get("default") for name, spec in ARGUMENT_SPEC.items()}
    envfile.converge({**defaults, "path": str(path), "resolv_conf": "omit", "extra_args": {"v": 2}}, changes)
    return changes.warnings


@rows(("content", "warning"), FOR_SYSTEMD)
def test_a_line_that_systemd_passes_over_draws_a_warning(tmp_path, content, warning):
    (path := tmp_path / "env").write_bytes(content.encode())
    assert_only(edit(path), warning)
    assert environment.variables(path.read_text())["KUBELET_EXTRA_ARGS"] == "--v=2"


def test_an_env_file_in_utf_16_is_refused_as_systemd_refuses_it(tmp_path):
    (path := tmp_path / "env").write_bytes(WIDE["UTF-16"]("B=1\n"))
    with pytest.raises(KubeError, match="Save the file as UTF-8"):
        edit(path)
