"""Each role's README, which Galaxy shows, from its argument spec."""

import textwrap

from tools import specs

INTERNAL = ("plan", "rollout")
# What the example sets. A role that needs more than variables has `examples` in its argument spec.
SETTINGS = {
    "plan": "kube_node_subnets: [10.0.0.0/24]",
    "host": "kube_host_packages: [nfs-common]\nkube_host_sysctls:\n  vm.max_map_count: 262144",
    "binaries": "kube_kubernetes_url: https://mirror.example.org/kubernetes/release",
    "containerd": "kube_registries:\n  docker.io:\n    mirrors: [https://mirror.example.org]",
    "kubelet": "kube_kubelet_config:\n  maxPods: 150\nkube_node_labels:\n  example.org/rack: r1",
    "kubeadm": "kube_api_cert_sans: [api.example.org]",
    "cni": "kube_cni_mtu: 1450",
    "cilium_node": "kube_cni: cilium",
    "rollout": "kube_rollout_batch: 2\nkube_rollout_max_failures: 1",
}
_CHAIN = ("host", "binaries", "containerd", "kubelet", "kubeadm", "cni")


def pages(checkout=specs.CHECKOUT):
    return {checkout / f"roles/{role}/README.md": _page(role, spec) for role, spec in specs.by_role(checkout).items()}


def _page(role, spec):
    lines = [f"# baremetal.kube.{role}", "", spec["short_description"].removesuffix(".") + ".", ""]
    if "description" in spec:
        lines += [specs.markdown(spec), ""]
    if role in INTERNAL:
        lines += ["This role is internal. Set its variables, and leave running it to the playbooks and roles.", ""]
    elif role in (*_CHAIN, "cilium_node"):
        lines += [
            "A role in your own play changes all its hosts at once. The playbook `baremetal.kube.bootstrap` runs the "
            "same role, and changes live nodes in batches, with a canary and an undo.",
            "",
        ]
    lines += ["## Example", "", "```yaml", spec.get("examples", _example(role)).strip(), "```", ""]
    if spec["options"]:
        lines += ["## Variables", "", *specs.table(spec["options"]), ""]
    lines += [
        "The roles share their variables, and the collection's `docs/variables.md` lists them all. "
        "`make docs` writes this page from `meta/argument_specs.yml`."
    ]
    return "\n".join(lines) + "\n"


def _example(role):
    variables = textwrap.indent(f"kube_version: 1.37.4\n{SETTINGS.get(role, '')}".strip(), " " * 4)
    if role in INTERNAL:
        play = "- name: Make or change the cluster\n  ansible.builtin.import_playbook: baremetal.kube.bootstrap"
        return f"{play}\n  vars:\n{variables}"
    roles = "".join(f"\n    - baremetal.kube.{name}" for name in (*_needed_by(role), role))
    play = "- name: Prepare the nodes\n  hosts: kube_control_plane:kube_workers\n  become: true"
    return f"{play}\n  gather_facts: false\n  vars:\n{variables}\n  roles:{roles}"


def _needed_by(role):
    """The roles that a blank host must have had."""
    place = "cni" if role == "cilium_node" else role
    return _CHAIN[: _CHAIN.index(place)] if place in _CHAIN else ()
