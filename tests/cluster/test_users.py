"""The cluster's own signer issues a colleague's kubeconfig, and the API server knows them by it."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from labkit.traffic import get, kubectl
from support.clusters import dual_stack
from support.site import assert_no_secret


def day(ahead):
    return str(datetime.now(UTC).date() + timedelta(days=ahead))


@pytest.mark.extended
@pytest.mark.shares_cluster
def test_a_colleague_gets_a_kubeconfig_that_the_api_server_accepts(clusters, tmp_path):
    site, path = clusters.get(dual_stack), tmp_path / "new/zoë.conf"
    user = {"kube_user_name": "Zoë O'Neil", "kube_user_groups": "shop, on call", "kube_user_kubeconfig_path": str(path)}
    assert "signs for at most 8760 hours" in site.refuse("kubeconfig", **user, kube_user_until=day(367))
    user["kube_user_until"] = day(363)
    check = site.play("kubeconfig", "--check", **user)
    assert not path.exists()
    real = site.play("kubeconfig", "-vvv", **user)
    check.assert_predicts(real)
    assert_no_secret(real.output)
    assert "WARNING" not in real.output

    seen = json.loads(kubectl(f"--kubeconfig={path}", "auth", "whoami", "--output=json").stdout)["status"]["userInfo"]
    assert (seen["username"], sorted(seen["groups"])) == ("Zoë O'Neil", ["on call", "shop", "system:authenticated"])
    assert "Forbidden" in kubectl(f"--kubeconfig={path}", "get", "nodes", check=False).stderr
    assert not [each for each in get("csr")["items"] if each["metadata"]["name"].startswith("baremetal-kube-")]
    before = path.read_bytes()
    assert not site.play("kubeconfig", **user).changed
    assert path.read_bytes() == before
