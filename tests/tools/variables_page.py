"""Writes docs/variables.md from the roles' argument specs."""

import json
import re
from pathlib import Path

import yaml

CHECKOUT = Path(__file__).resolve().parents[2]
PAGE = CHECKOUT / "docs/variables.md"
ROLES = ("plan", "host", "binaries", "containerd", "kubelet", "kubeadm", "cni", "cilium_node", "rollout")


def _row(name, option):
    default = f"`{json.dumps(option['default']).strip(chr(34))}`" if "default" in option else ""
    meaning = re.sub(r"C\(([^)]*)\)", r"`\1`", option["description"])
    return f"| `{name}` | {default} | {meaning} |"


def page():
    lines = ["# Variables", "", "`make docs` writes this page from the roles' argument specs."]
    for role in ROLES:
        entries = yaml.safe_load((CHECKOUT / f"roles/{role}/meta/argument_specs.yml").read_text())["argument_specs"]
        spec = entries["check" if role == "plan" else "main"]
        lines += ["", f"## {role}", "", spec["description"], "", "| Variable | Default | Meaning |", "|---|---|---|"]
        lines += [_row(name, option) for name, option in spec["options"].items()]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
