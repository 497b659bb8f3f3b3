"""What Ansible needs to act on the lab: an inventory and an environment."""

import json
import os
import shutil

from labkit import paths, programs, ssh


def reset_inventory():
    shutil.rmtree(paths.INVENTORY, ignore_errors=True)
    shared = paths.INVENTORY / "group_vars/all"
    shared.mkdir(parents=True)
    (shared / "lab.yml").symlink_to(paths.CHECKOUT / "tests/lab/group_vars.yml")
    paths.KUBECONFIG.unlink(missing_ok=True)


def write_hosts(hosts):
    groups = {"kube_control_plane": {"hosts": {}}, "kube_workers": {"hosts": {}}}
    for host in hosts:
        group = "kube_control_plane" if host.is_control_plane else "kube_workers"
        groups[group]["hosts"][host.name] = {"ansible_host": host.address()}
    variables = {
        "ansible_user": "root",
        "ansible_ssh_private_key_file": str(ssh.KEY),
        "ansible_ssh_common_args": f"-o {ssh.ONLY_FROM_FABRIC}",
        "ansible_python_interpreter": "/usr/bin/python3",
        "kube_admin_kubeconfig_path": str(paths.KUBECONFIG),
    }
    # JSON is YAML, and the standard library writes it.
    document = json.dumps({"all": {"vars": variables, "children": groups}}, indent=2)
    (paths.INVENTORY / "hosts.yml").write_text(document + "\n")


def environment():
    """The caller's environment, without proxies, and pointed at the lab."""
    inherited = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    search = [str(paths.CHECKOUT / ".venv/bin"), str(programs.kubernetes()), str(programs.helm())]
    search += inherited.get("PATH", os.defpath).split(os.pathsep)
    return {
        "ANSIBLE_COLLECTIONS_PATH": str(paths.CHECKOUT / ".collections"),
        **inherited,
        "PATH": os.pathsep.join(dict.fromkeys(search)),
        "KUBECONFIG": str(paths.KUBECONFIG),
        "KUBECACHEDIR": str(paths.STATE / "kubectl-cache"),
        "ANSIBLE_INVENTORY": str(paths.INVENTORY),
        "ANSIBLE_FORKS": "10",
        "ANSIBLE_HOST_KEY_CHECKING": "False",
        "ANSIBLE_PIPELINING": "True",
        "ANSIBLE_TIMEOUT": "5",
        "ANSIBLE_SSH_ARGS": f"-F {ssh.CONFIG} -o ControlMaster=auto -o ControlPersist=300s",
        "ANSIBLE_SSH_CONTROL_PATH_DIR": str(ssh.SOCKETS),
        "ANSIBLE_SSH_CONTROL_PATH": "%(directory)s/%%h-%%p-%%r",
    }
