"""The roles' argument specs, as the generated pages and the schema read them."""

import json
import re
from pathlib import Path

import yaml

CHECKOUT = Path(__file__).resolve().parents[2]
# The order of a run. Any other role follows these.
_FIRST = ("plan", "host", "binaries", "containerd", "kubelet", "kubeadm", "cni", "cilium_node", "rollout")


def by_role(checkout=CHECKOUT):
    """Each role's entry point: `main`, or else its first."""
    names = sorted(path.parent.name for path in checkout.glob("roles/*/tasks"))
    found = {}
    for role in sorted(names, key=lambda name: _FIRST.index(name) if name in _FIRST else len(_FIRST)):
        entries = yaml.safe_load((checkout / f"roles/{role}/meta/argument_specs.yml").read_bytes())["argument_specs"]
        found[role] = {"options": {}, **entries.get("main", next(iter(entries.values())))}
    return found


def markdown(entry):
    """The description of an entry point or an option, on one line."""
    given = entry.get("description") or entry["short_description"]
    return re.sub(r"\b[CMOV]\(([^)]*)\)", r"`\1`", " ".join(given.split() if isinstance(given, str) else given))


def table(options):
    """The lines of a table of options."""
    return ["| Variable | Default | Meaning |", "|---|---|---|", *(_row(*option) for option in options.items())]


def _row(name, option):
    default = f"`{json.dumps(option['default']).strip(chr(34))}`" if "default" in option else ""
    meaning = markdown(option).replace("|", r"\|")
    return f"| `{name}` | {'required' if option.get('required') else default} | {meaning} |"
