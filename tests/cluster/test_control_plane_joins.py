"""Control planes and workers that join with kubeadm's patches, and with the kubelet's health off loopback."""

import re

import pytest
from labkit.traffic import get
from support.site import Site

PATCHES = "/etc/kubeadm-patches"
CONTROL_PLANES = ("cp1", "cp2")


@pytest.mark.extended
def test_joins_get_the_patches_and_a_token_for_each_turn(lab):
    site = Site(lab, control_planes=2, workers=1)
    site.set(
        "all",
        kube_api_endpoint=f"{lab.address('cp1')}:6443",
        kube_kubeadm_patches="{{ lab_kubeadm_patches + [patch] }}",
        patch={"kind": "InitConfiguration", "patches": {"directory": PATCHES}},
        kube_join_token_ttl=600,
    )
    for host in CONTROL_PLANES:
        site.write(host, f"{PATCHES}/kube-scheduler.yaml", "metadata: {annotations: {patched: here}}")
    for host in ("cp2", "w1"):
        site.set(host, kube_kubelet_config={"healthzBindAddress": lab.address(host, 6 if host == "w1" else 4)})

    run = site.play("bootstrap")

    lives = [int(life) for r in run.records for life in re.findall(r"token that lasts (\d+) s", str(r["result"]))[:1]]
    assert [life > 600 for life in lives] == [True, True, False]
    tokens = [row.split()[1] for row in site.sh("cp1", "kubeadm token list").splitlines() if "baremetal.kube" in row]
    assert re.fullmatch(r"\dm", " ".join(tokens))
    for host in CONTROL_PLANES:
        pod = get("pod", "--namespace=kube-system", f"kube-scheduler-{host}")
        assert pod["metadata"]["annotations"]["patched"] == "here"
    assert f"[{lab.address('w1', 6)}]:10248" in site.sh("w1", "ss -ltn")
    assert site.play("bootstrap").changed == set()
