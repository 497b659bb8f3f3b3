"""The kubelet's settings against the files that a host has, and against its cluster."""

import json

from ansible_collections.baremetal.kube.plugins.module_utils import paths
from ansible_collections.baremetal.kube.plugins.module_utils.kubelet import checkpoints, facts
from ansible_collections.baremetal.kube.plugins.module_utils.redact import redact
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan import fleet, kubelet_places, kubelet_preview, shared
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan.run import Run
from ansible_collections.baremetal.kube.plugins.plugin_utils.render import kubelet
from support import nodes, probes
from support.tables import assert_only, rows

LATER, EARLIER = f"{paths.KUBELET_DROP_IN_DIR}/90-site.conf", f"{paths.KUBELET_DROP_IN_DIR}/10-site.conf"
DEFAULTS = "/etc/default/kubelet"
KUBEADMS = {paths.KUBELET_CONFIG: f"staticPodPath: {paths.MANIFEST_DIR}\nsyncFrequency: 0s\n"}


def config(**fields):
    return {"kubelet_config": fields}


def flags(**given):
    return {"kubelet_extra_args": given}


def patch(**fields):
    return {"kubeadm_patches": [{"kind": "KubeletConfiguration", **fields}]}


def live(earlier=None, files=None, is_running=True, **variables):
    """Plan a worker that a run with the `earlier` variables made."""
    rendered = nodes.rendered(**earlier or {})
    arguments = [f"--{name}={text}" for name, text in kubelet.extra_args(rendered).items()]
    written = {
        kubelet.DROP_IN: kubelet.files(rendered)[0].content,
        paths.KUBELET_ENV_FILE: f'{paths.KUBELET_ENV_VARIABLE}="{" ".join(arguments)}"',
    }
    running = [f"--config-dir={paths.KUBELET_DROP_IN_DIR}", *arguments] if is_running else []
    enrolment = probes.member(kubelet_command_line=running)
    return probes.plan({"kubelet_files": KUBEADMS | written | (files or {})}, enrolment, **variables)


UNSAFE = 'allowedUnsafeSysctls: ["kernel.msg*"]'
OVERRIDES = {
    "an empty list": ({LATER: UNSAFE}, config(allowedUnsafeSysctls=[]), f"{LATER} overrides"),
    "zero": ({LATER: "readOnlyPort: 10255"}, patch(readOnlyPort=0), "readOnlyPort should be 0 and is 10255"),
    "a zero duration": ({LATER: "shutdownGracePeriod: 30s"}, config(shutdownGracePeriod="0s"), LATER),
    "an empty mapping": ({LATER: "kubeReserved: {cpu: 1}"}, config(kubeReserved={}), LATER),
    "an empty structure sets nothing": ({LATER: "logging: {verbosity: 2}"}, config(logging={}), None),
    "a null": ({LATER: "maxPods: null"}, config(maxPods=9), LATER),
    "in a directory": ({f"{LATER}.d/a.conf": "maxPods: 8"}, config(maxPods=9), "90-site.conf.d/a.conf"),
    "an earlier file": ({EARLIER: UNSAFE}, config(allowedUnsafeSysctls=[]), None),
    "another setting": ({LATER: UNSAFE}, config(maxPods=9), None),
    "the same value": ({LATER: "syncFrequency: 90s"}, config(syncFrequency="1m30s"), None),
    "a flag in a file": ({DEFAULTS: "KUBELET_EXTRA_ARGS=--max-pods 8"}, config(maxPods=9), f"{DEFAULTS} overrides"),
    "our flag wins over that": (
        {DEFAULTS: "KUBELET_EXTRA_ARGS=--max-pods 8"},
        config(maxPods=9) | flags(max_pods=9),
        None,
    ),
    "our own flag": ({}, config(maxPods=9) | flags(max_pods=8), "kube_kubelet_extra_args overrides"),
    "a secret": (
        {LATER: "staticPodURLHeader: {A: [b]}"},
        config(staticPodURLHeader={"A": ["hunter2"]}),
        "kubelet: staticPodURLHeader. Remove",
    ),
    "a file that cannot be read": ({LATER: "maxPods: ["}, {}, f"The kubelet reads {LATER}"),
}


@rows(("files", "variables", "problem"), OVERRIDES)
def test_what_overrides_a_setting_is_named(files, variables, problem):
    assert_only(live(files=files, **variables).problems, problem)


ELSEWHERE = flags(root_dir="/srv/kubelet", cert_dir="/srv/pki") | config(podLogsDir="/srv/logs", cgroupRoot="/a")
MOVES = {
    "the root": ({}, {}, flags(root_dir="/srv"), "--root-dir cannot change from '/var/lib/kubelet' to '/srv'"),
    "and back": (flags(root_dir="/srv"), {}, {}, "kube_kubelet_extra_args: the kubelet's --root-dir cannot change"),
    "certificates": ({}, {}, flags(cert_dir="/srv"), "--cert-dir cannot change"),
    "static pods": ({}, {}, config(staticPodPath="/srv"), "kube_kubelet_config: the kubelet's staticPodPath"),
    "static pods by flag": ({}, {}, flags(pod_manifest_path=""), "staticPodPath cannot change"),
    "the first static pods": ({}, {paths.KUBELET_CONFIG: "{}"}, config(staticPodPath="/srv"), None),
    "logs, by a patch": ({}, {}, patch(podLogsDir="/srv"), "podLogsDir cannot change"),
    "logs, and back": (config(podLogsDir="/srv"), {}, {}, "podLogsDir cannot change from '/srv'"),
    "cgroups": ({}, {}, config(cgroupRoot="/a"), "cgroupRoot cannot change"),
    "no cgroups for pods": ({}, {}, flags(cgroups_per_qos=False), "cgroupsPerQOS cannot change"),
    "the defaults, spelt out": ({}, {}, flags(root_dir="/var/lib/kubelet/") | config(cgroupRoot="/"), None),
    "from a flag to a field": (flags(cgroup_root="/a"), {}, config(cgroupRoot="/a"), None),
    "all as it was": (ELSEWHERE, {}, ELSEWHERE, None),
    "our file was damaged": (ELSEWHERE, {kubelet.DROP_IN: "["}, ELSEWHERE, None),
}


@rows(("earlier", "files", "variables", "problem"), MOVES)
def test_a_live_kubelet_keeps_its_places(earlier, files, variables, problem):
    for is_running in (True, False):
        assert_only(live(earlier, files, is_running, **variables).problems, problem)


def test_an_edit_that_the_next_restart_would_bring_in_is_named():
    problems = live(files={DEFAULTS: "KUBELET_EXTRA_ARGS=--root-dir=/srv"}).problems
    assert_only(problems, f"{DEFAULTS}: the kubelet's --root-dir cannot change")


def test_a_new_node_may_choose_the_places_that_kubeadm_does_not_need():
    assert probes.plan(**flags(root_dir="/srv"), **config(podLogsDir="/a", staticPodPath="")).problems == []
    assert_only(probes.plan(**flags(cert_dir="/srv")).problems, "--cert-dir cannot be '/srv'")
    assert_only(probes.first(**config(staticPodPath="/srv")).problems, "staticPodPath cannot be '/srv'")


def test_checkpoints_are_looked_for_in_the_kubelets_root(tmp_path):
    (checkpoint := tmp_path / "cpu_manager_state").write_text('{"policyName": "none"}')
    planned = live(flags(root_dir=str(tmp_path)), **flags(root_dir=str(tmp_path)))
    root = kubelet_places.root_directory(planned.node, planned.documents)
    assert checkpoints.outdated({"cpu": "static"}, True, root) == [str(checkpoint)]


def test_only_the_kubelets_own_files_count_as_its_state(tmp_path, monkeypatch):
    for name in ("pods", "cpu_manager_state", "kubelet-client-current.pem", "photos", "site.pem"):
        (tmp_path / name).touch()
    files = {DEFAULTS: f"KUBELET_EXTRA_ARGS=--root-dir={tmp_path} --cert-dir {tmp_path}"}
    monkeypatch.setattr(facts, "read_text", files.get)
    expected = ("pods", "cpu_manager_state", "kubelet-client-current.pem")
    assert facts.state_elsewhere() == [str(tmp_path / name) for name in expected]


CGROUP_V1 = {
    "nothing": ({}, "cgroup v1"),
    "the variable": (config(failCgroupV1=False), None),
    "a patch": (patch(failCgroupV1=False), None),
    "a flag": (flags(fail_cgroupv1=False), None),
    "a patch that the variable undoes": (patch(failCgroupV1=False) | config(failCgroupV1=True), "cgroup v1"),
}


@rows(("variables", "problem"), CGROUP_V1)
def test_the_cgroup_check_reads_the_merged_configuration(variables, problem):
    planned = probes.plan({"cgroup_version": 1}, within=probes.cluster("1.35.0"), version="1.35.0", **variables)
    assert_only(planned.problems, problem)


INIT_ONLY = {"kind": "InitConfiguration", "nodeRegistration": {"kubeletExtraArgs": {"resolv-conf": "/a"}}}
RESOLVER_FILES = {
    "nothing": ({}, None),
    "the variable": ({"resolv_conf": "/a"}, "/a"),
    "a patch over it": ({"resolv_conf": "/b"} | patch(resolvConf="/a"), "/a"),
    "a flag over a field": (config(resolvConf="/b") | flags(resolv_conf="/a"), "/a"),
    "a patch for another node": ({"kubeadm_patches": [INIT_ONLY]}, None),
}


@rows(("variables", "expected"), RESOLVER_FILES)
def test_the_resolver_file_is_known_before_the_probe(variables, expected):
    assert kubelet_preview.resolver_file(nodes.settings(**variables), first=False) == expected


def test_swap_cannot_be_allowed_for_a_kubelet_that_refuses_it():
    assert_only(probes.plan(swap="allow", **patch(failSwapOn=True)).problems, "failSwapOn: true")


DIFFERENCES = {
    "the domain": ({}, {"dns_domain": "corp.test"}, "kube_dns_domain must be the same"),
    "the default, said aloud": ({"dns_domain": "corp.test"}, {"dns_domain": "cluster.local"}, "kube_dns_domain"),
    "a worker that does not say": ({"dns_domain": "corp.test", "proxy_mode": "none"}, {}, None),
    "the proxy": ({}, {"proxy_mode": "ipvs"}, "kube_proxy_mode"),
    "what a run reads once": ({}, {"rollout_batch": 1}, "kube_rollout_batch"),
    "what is the host's": ({}, {"cni_mtu": 1400, "feature_gates": {"A": True}}, None),
}


@rows(("control_plane", "worker", "problem"), DIFFERENCES)
def test_a_setting_of_the_cluster_is_the_same_on_all_nodes(control_plane, worker, problem):
    other = {"hostname": "w1", "machine_id": "w1", "addresses": [probes.address("10.0.0.6/24")]}
    planned = {"n1": probes.first(**control_plane), "w1": probes.plan(other, within=probes.new_cluster(), **worker)}
    summaries = {host: found.summary() for host, found in planned.items()}
    assert_only(fleet.problems(summaries, probes.new_cluster(), {}, enrols=True), problem)


ALONE = {
    "the domain": ({"dns_domain": "corp.test"}, ["n1"], "corp.test is not the cluster's cluster.local"),
    "the name": ({"cluster_name": "prod"}, ["n1"], "prod is not the cluster's kubernetes"),
    "the proxy": ({"proxy_mode": "ipvs"}, ["n1"], "ipvs is not the cluster's nftables"),
    "the proxy, which a control plane may change": ({"proxy_mode": "ipvs"}, ["n1", "cp1"], None),
    "the same": ({"dns_domain": "cluster.local", "proxy_mode": "nftables"}, ["n1"], None),
    "nothing": ({}, ["n1"], None),
}


@rows(("variables", "hosts", "problem"), ALONE)
def test_a_worker_alone_is_compared_with_the_live_cluster(variables, hosts, problem):
    within = probes.cluster(proxy_configuration=json.dumps({"mode": "nftables"}))
    planned = probes.plan(enrolment=probes.member(), within=within, **variables)
    assert_only(shared.problems(planned.node, planned.documents, Run(probes.ROLES, hosts, 3)), problem)


def test_an_endpoint_in_the_shape_of_a_token_is_planned_and_shown():
    endpoint = "master.kubernetesprod01:6443"
    within = probes.cluster(configuration={"controlPlaneEndpoint": endpoint})
    planned = probes.plan(within=within, api_endpoint=endpoint)
    assert (planned.problems, planned.summary().endpoint) == ([], endpoint)
    for text in (planned.documents.stored(()).content, f"Cannot reach https://{endpoint}/version", f"at {endpoint}."):
        assert endpoint in redact(text)
    assert nodes.TOKEN not in redact(f"{nodes.TOKEN}: rejected by {endpoint}")
