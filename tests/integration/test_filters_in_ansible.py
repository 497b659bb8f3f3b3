"""The filters as Ansible loads them, with its vaulted, unsafe and templated values."""

import importlib
import json
from pathlib import Path

import yaml
from ansible.parsing.vault import VaultLib, VaultSecret
from support import nodes
from support.modules import playbook

ROOT = Path(__file__).resolve().parents[2]
FILTERS = sorted(path.stem for path in ROOT.glob("plugins/filter/*.py"))


def examples(name):
    module = importlib.import_module(f"ansible_collections.baremetal.kube.plugins.filter.{name}")
    return yaml.safe_load(module.EXAMPLES)


def failing(expression, message):
    return [
        {"debug": {"msg": f"{{{{ {expression} }}}}"}, "register": "result", "ignore_errors": True},
        {"assert": {"that": ["result is failed", f"'{message}' in result.msg"]}},
    ]


def test_the_examples_run_on_values_of_every_origin(tmp_path):
    vaulted = VaultLib([("default", VaultSecret(b"open"))]).encrypt(nodes.TOKEN).decode()
    (tmp_path / "password").write_text("open")
    (tmp_path / "variables.yml").write_text(
        f"vault_join_token: !vault {json.dumps(vaulted)}\n"
        f"cluster_ca_hash: !unsafe {nodes.CA_HASH}\n"
        "mixed: {kind: A, text: !unsafe '{{ left }}', number: 5, ratio: 0.5, day: 2026-01-02}\n"
        "secret: {token: '{{ vault_join_token }}'}\n"
    )
    checks = [
        "'text: \"{' in 'kind: A' | baremetal.kube.kubeadm_patch(mixed)",
        "'day: \"2026-01-02\"' in 'kind: A' | baremetal.kube.kubeadm_patch(mixed)",
        "'number = 5' in ('' | baremetal.kube.toml_patch(mixed)).splitlines()",
        "'day = 2026-01-02' in '' | baremetal.kube.toml_patch(mixed)",
        "({} | baremetal.kube.merge_patch(secret)).token | length == 23",
    ]
    tasks = [
        *(task for name in FILTERS for task in examples(name)),
        {"assert": {"that": checks}},
        *failing("{} | baremetal.kube.json_patch([{}])", "Operation 1 fails"),
        *failing("{} | baremetal.kube.merge_patch({'a': unset_name})", "unset_name"),
    ]
    output = playbook(tmp_path, tasks, "-e", "@variables.yml", "--vault-password-file", "password")
    written = list(yaml.safe_load_all((tmp_path / "w1.yaml").read_text()))
    assert written[2]["discovery"]["bootstrapToken"]["token"] == nodes.TOKEN
    assert nodes.TOKEN not in output
