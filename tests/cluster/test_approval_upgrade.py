"""The playbooks that are hardest to take back, each held to its plan through an interruption."""

import pytest
from labkit.traffic import get, kubectl
from support.clusters import EAGER_KUBELET
from support.site import Site

pytestmark = pytest.mark.extended


def test_an_upgrade_that_undid_itself_and_a_restore_go_on_under_their_plans(lab, tmp_path):
    site, plan = Site(lab, control_planes=1, workers=0), str(tmp_path / "plan.json")
    site.set("all", kube_version="1.33.4", kube_kubelet_config=EAGER_KUBELET)
    site.play("bootstrap")

    site.update("all", kube_version="1.34.3")
    site.play("upgrade", "--check", kube_report_path=plan)
    site.kill_at("cp1", '"stop kubelet"', "upgrade", seconds=300, kube_approved_plan=plan)
    site.play("upgrade", "--check", kube_approved_plan=plan)
    site.sh("cp1", "systemctl start baremetal-kube-undo.service")
    site.play("upgrade", kube_approved_plan=plan)
    assert get("node", "cp1")["status"]["nodeInfo"]["kubeletVersion"] == "v1.34.3"

    backup = {"kube_restore_path": str(tmp_path / "backup")}
    kubectl("create", "configmap", "in-the-backup")
    site.play("backup", kube_backup_path=backup["kube_restore_path"])
    kubectl("delete", "configmap", "in-the-backup")
    site.play("restore", "--check", kube_report_path=plan, **backup)
    bound = {"kube_restore_confirm": True, "kube_approved_plan": plan, **backup}
    assert "kube_cni_mtu is 1400" in site.refuse("restore", kube_cni_mtu=1400, **bound)
    site.kill_after(2, "restore", **bound)
    site.play("restore", **bound)
    kubectl("get", "configmap", "in-the-backup")
