"""One control plane: what its backup takes, and how soon it is back after a wipe."""

import json
import secrets
import tempfile

from bench.measure import Row, at_most, playbook
from labkit.shell import LabError
from labkit.traffic import get, kubectl

_MEGABYTE = 1_000_000
# Runs the timer's job, and prints the peak resident size of its own process in KiB.
_MEASURED = """
import resource, runpy, sys
sys.argv = ["", "backup"]
runpy.run_path("/etc/baremetal-kube/upkeep.pyz", run_name="__main__")
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def restore(bench):
    lab = bench.lab
    with tempfile.TemporaryDirectory() as directory:

        def first():
            lab.hosts(control_planes=1, workers=0)
            return playbook("bootstrap")

        def again():
            path = f"{directory}/{secrets.token_hex(4)}"
            playbook("backup", f"--extra-vars=kube_backup_path={path}")
            lab.wipe("cp1")
            sample = playbook("restore", f"--extra-vars=kube_restore_path={path} kube_restore_confirm=true")
            if get("node", "cp1")["status"]["conditions"][-1]["status"] != "True":
                raise LabError(f"The Node is not Ready:\n{sample.output[-3000:]}")
            return sample

        made, restored = bench.alternate(bootstrap=first, restore=again)
    yield at_most("A wiped control plane to Ready", restored.seconds, "its first bootstrap", made.seconds, 1.5)


def _fill(megabytes, first):
    """With data that compresses to half, as little as is likely."""
    for start in range(first, first + megabytes, 25):
        maps = [
            {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": f"ballast-{number}"}}
            | {"data": {"text": secrets.token_hex(_MEGABYTE // 2)}}
            for number in range(start, start + 25)
        ]
        kubectl("create", "--filename=-", input=json.dumps({"apiVersion": "v1", "kind": "List", "items": maps}))


def backup(bench):
    lab, peaks = bench.lab, []
    lab.hosts(control_planes=1, workers=0)
    passphrase = "--extra-vars=kube_backup_passphrase=sesame"
    playbook("bootstrap", passphrase)
    for present, wanted in ((0, 50), (50, 500)):
        _fill(wanted - present, present)
        on_node = int(lab.exec("cp1", "python3", "-I", "-S", "-c", _MEASURED).stdout.split()[-1]) / 1024
        with tempfile.TemporaryDirectory() as directory:
            peaks.append((on_node, playbook("backup", passphrase, f"--extra-vars=kube_backup_path={directory}")))
    (small, few), (large, many) = peaks
    yield at_most("A backup's memory on the node, with 500 MB in etcd", large, "50 MB", small, 1.2, "MiB")
    yield at_most("The largest controller process of `backup`", many.mebibytes, "50 MB", few.mebibytes, 1.2, "MiB")
    figures = (f"{many.seconds:.1f} s", f"50 MB: {few.seconds:.1f} s", f"{many.seconds / few.seconds:.2f}x")
    yield Row("`backup`, with the rehearsal and the fetch", *figures)
