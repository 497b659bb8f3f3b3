"""Every flow proves that the machine it reached is the node that the inventory names, and of this cluster."""

from labkit.traffic import get

CONFIRMED = {"kube_reset_confirm": True, "kube_drain_force": True}


def test_an_address_that_now_reaches_another_node_is_refused_by_every_flow(site):
    whose = f"This machine is the node cp1 (machine id {site.sh('cp1', 'cat /etc/machine-id').strip()}), and not w1"
    with site.other_inventory({"cp1": "cp1"}, {"w1": "cp1", "w2": "w2"}):
        assert whose in site.refuse("reset", kube_reset_hosts="w1", **CONFIRMED)
        assert whose in site.refuse("reset", "--check", kube_reset_hosts="w1")
        for playbook in ("bootstrap", "join", "upgrade", "routes", site.roles("host")):
            assert whose in site.refuse(playbook, "--limit=w1")
        rows = site.play("audit").report["nodes"]
    assert whose in rows["w1"]["findings"][0]["detail"]
    assert rows["cp1"]["state"] == "ok"


def test_a_renamed_host_stays_its_node_and_is_reset_only_with_proof(site):
    site.sh("w2", "hostname renamed")
    try:
        with site.other_inventory({"cp1": "cp1"}, {"w1": "w1", "alias": "w2"}):
            run = site.play("bootstrap", "--limit=alias")
            assert (run.changed, run.report["nodes"]["alias"]["name"]) == (set(), "w2")
            assert "set its kube_node_name to w2" in site.refuse("reset", kube_reset_hosts="alias", **CONFIRMED)
    finally:
        site.sh("w2", "hostname w2")


def test_a_host_that_moved_between_the_groups_is_refused(site):
    with site.other_inventory({"w1": "w1"}, {"cp1": "cp1"}):
        errors = site.refuse("bootstrap")
    assert "w1: This host joined as a worker" in errors
    assert "cp1: This host joined as a control plane" in errors


def test_a_cluster_does_not_end_by_an_inventory_that_has_a_part_of_it(site):
    with site.other_inventory({"cp1": "cp1"}, {}):
        assert "whose Nodes w1, w2 are Ready" in site.refuse("reset", kube_reset_hosts="cp1", **CONFIRMED)


def test_a_reset_removes_the_learner_of_a_join_that_stopped(site):
    pki = "/etc/kubernetes/pki/etcd"
    etcdctl = f"etcdctl --cacert={pki}/ca.crt --cert={pki}/healthcheck-client.crt --key={pki}/healthcheck-client.key"
    site.install_etcd_tool("cp1", "etcdctl")
    site.lab.add("cp2")
    address = site.lab.address("cp2")
    site.sh("cp1", f"{etcdctl} member add cp2 --learner --peer-urls=https://{address}:2380")
    assert ("cp2", "remove cp2 from etcd") in site.play("reset", kube_reset_hosts="cp2", **CONFIRMED).actions
    assert address not in site.sh("cp1", f"{etcdctl} member list")
    site.lab.remove("cp2")


def test_a_node_of_another_cluster_is_refused_though_it_has_the_right_name(site):
    site.lab.add("cp2")
    own = {"kube_admin_kubeconfig_path": "", "kube_cni": "external"}
    with site.other_inventory({"cp2": "cp2"}, {}):
        site.play("bootstrap", **own)
    assert "cp1 and cp2 are control planes of two clusters" in site.refuse("bootstrap", "--limit=w1")
    with site.other_inventory({"cp1": "cp1"}, {"cp2": "cp2"}):
        assert "cp2: This host is a node of another cluster" in site.refuse("join")
        assert "of another cluster: their CAs differ" in site.refuse("reset", kube_reset_hosts="cp2", **CONFIRMED)
    with site.other_inventory({"cp2": "cp2"}, {}):
        site.play("reset", kube_reset_hosts="cp2", **own, **CONFIRMED)
    assert site.sh("cp2", "find /etc/kubernetes /var/lib/etcd -type f") == ""
    site.lab.remove("cp2")
    assert len(get("nodes")["items"]) == 3
