---
argument_specs:
  main:
    short_description: Change live nodes safely
    description: >-
      The playbooks use this role for each batch of live nodes. It keeps the last good state, drains if need be,
      applies the other roles, and undoes a change that does not pass the health gate. Its variables also steer the
      reports, adoption and removal.
    author: The baremetal.kube maintainers
    options:
      kube_rollout_batch:
        description: How many workers change at once after the canary, as a count or a percentage of all workers.
        type: raw
        default: 25%
      kube_rollout_max_failures:
        description: How many nodes may fail before the rollout stops. A batch in which all fail always stops it.
        type: raw
        default: 0
      kube_rollout_gates:
        description: >-
          JMESPath expressions that must be true of a changed node's Node object before the rollout goes on.
        type: raw
      kube_rollout_domain:
        description: >-
          A Node label, such as a rack's. No batch of workers spans two of its values.
        type: raw
      kube_cluster_gates:
        description: >-
          Conditions on objects that must hold before and after each batch. Each has C(api_version), C(kind) and the
          JMESPath expression C(that), and C(namespace) and C(name) as needed.
        type: raw
      kube_gate_timeout:
        description: >-
          Seconds that the cluster's gates may hold a batch.
        type: raw
        default: 1800
      kube_before_node_tasks:
        description: >-
          Task files of yours that run in each node's turn, after its drain and before its change or reboot.
        type: raw
      kube_after_node_tasks:
        description: >-
          Task files of yours that run in each node's turn, once it works again and before it is uncordoned.
        type: raw
      kube_approved_plan:
        description: >-
          The report of an earlier check run, as a path or as data. The run refuses to do anything else.
        type: raw
      kube_trial_skip:
        description: >-
          The trial pod's checks to leave out, of C(container), C(address), C(peers), C(dns) and C(outside).
        type: raw
      kube_drain_force:
        description: Whether a drain may evict pods that nothing would recreate.
        type: raw
        default: false
      kube_drain_delete_emptydir:
        description: Whether a drain may discard the data in emptyDir volumes.
        type: raw
        default: false
      kube_drain_timeout:
        description: Seconds that a drain may take.
        type: raw
        default: 300
      kube_undo_timeout:
        description: >-
          Seconds after which a node undoes a change that no run has confirmed. A drain and a control plane's upgrade
          add their own time.
        type: raw
        default: 900
      kube_lock_timeout:
        description: Seconds to wait for another run's change to a node.
        type: raw
        default: 1200
      kube_certificate_renew_days:
        description: A control plane's timer, and a run, renew its certificates if one ends within this many days.
        type: raw
        default: 30
      kube_report_path:
        description: A file on the controller for the JSON report of a plan, run or audit.
        type: raw
      kube_audit_fail_on_drift:
        description: Whether an audit with findings fails.
        type: raw
        default: false
      kube_adopt:
        description: Whether to take over a working node that plain kubeadm made.
        type: raw
        default: false
      kube_adoption_path:
        description: A directory on the controller in which the audit writes the variables of each such node.
        type: raw
      kube_reset_hosts:
        description: The hosts that the reset playbook removes.
        type: raw
      kube_reset_confirm:
        description: Must be true for a reset to change anything.
        type: raw
        default: false
      kube_rotate:
        description: >-
          What the playbook C(rotate) replaces, of C(certificates) and C(encryption_key).
        type: raw
      kube_maintenance_reboot:
        description: >-
          When the playbook C(maintain) reboots a node: C(always), C(if_needed) or C(never).
        type: raw
        default: if_needed
      kube_maintenance_packages:
        description: >-
          Whether C(maintain) upgrades the system's packages.
        type: raw
        default: false
      kube_maintenance_out:
        description: >-
          The hosts that C(maintain) takes out of service. It then changes no others.
        type: raw
      kube_maintenance_back:
        description: >-
          The hosts that C(maintain) returns to service. It then changes no others.
        type: raw
      kube_reboot_timeout:
        description: >-
          Seconds that a host may take to answer again after a reboot.
        type: raw
        default: 1200
      kube_package_timeout:
        description: >-
          Seconds that the upgrade of a host's packages may take.
        type: raw
        default: 1800
      kube_diagnose_path:
        description: >-
          The file, or the existing directory, on the controller to which the playbook C(diagnose) writes its archive.
        type: raw
      kube_diagnose_hours:
        description: >-
          How many hours of logs C(diagnose) collects.
        type: raw
        default: 24
      kube_user_name:
        description: >-
          The user for whom the playbook C(kubeconfig) issues a kubeconfig.
        type: raw
      kube_user_groups:
        description: >-
          That user's groups.
        type: raw
      kube_user_until:
        description: >-
          The last day on which that kubeconfig works, such as C(2030-06-30).
        type: raw
      kube_user_kubeconfig_path:
        description: >-
          The file on the controller for that kubeconfig.
        type: raw
      kube_backup_path:
        description: >-
          The file, or the existing directory, on the controller to which the playbook C(backup) fetches its backup.
        type: raw
      kube_restore_path:
        description: >-
          The backup, or the snapshot of etcd, that the playbook C(restore) takes. It is on the controller.
        type: raw
      kube_restore_host:
        description: >-
          The control plane that has C(kube_restore_path), if the controller does not.
        type: raw
      kube_restore_confirm:
        description: >-
          Must be true for a restore.
        type: raw
        default: false
      kube_recover_confirm:
        description: >-
          Must be true for a recovery of the quorum.
        type: raw
        default: false
      kube_manifests:
        description: >-
          Objects for the cluster: each as data, as text, or as the path of a file or directory on the controller. An
          empty list removes those that runs have made, and unset leaves them.
        type: raw
      kube_helm_releases:
        description: >-
          Helm releases, each with C(name) and C(chart), and with C(namespace), C(repo), C(version), C(values) and
          C(wait) as needed.
        type: raw
      kube_cilium_version:
        description: >-
          With C(kube_cni: cilium), the version of Cilium's chart that the run installs.
        type: raw
      kube_cilium_chart:
        description: >-
          That chart as a path or a reference that C(helm pull) takes, in place of Cilium's own repository.
        type: raw
      kube_cilium_values:
        description: >-
          Values for that chart, laid over those that the inventory implies.
        type: raw
      kube_addon_timeout:
        description: >-
          Seconds that the objects, and each release, may take to be applied and work.
        type: raw
        default: 300
