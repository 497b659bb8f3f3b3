---
argument_specs:
  main:
    short_description: Make the hosts nodes of a cluster
    description: >-
      Initialises the first control plane, joins the other hosts, applies changed cluster settings, and keeps each
      Node's labels and taints.
    author: The baremetal.kube maintainers
    options:
      kube_cluster_name:
        description: The cluster's name in kubeconfigs.
        type: raw
        default: kubernetes
      kube_dns_domain:
        description: The cluster's DNS domain.
        type: raw
        default: cluster.local
      kube_proxy_mode:
        description: kube-proxy's mode, C(iptables), C(nftables) or C(ipvs); or C(none) for no kube-proxy.
        type: raw
        default: iptables
      kube_feature_gates:
        description: Feature gates for all components, as a mapping or a list of C(Name=true).
        type: raw
      kube_runtime_config:
        description: The API server's runtime config, as a mapping.
        type: raw
      kube_image_repository:
        description: Where the control plane's and the sandbox's images come from.
        type: raw
        default: registry.k8s.io
      kube_rootless:
        description: Whether the nodes run in a user namespace.
        type: raw
        default: false
      kube_etcd_external:
        description: >-
          An etcd of your own, with C(endpoints), and C(ca_file), C(cert_file) and C(key_file) on the first control
          plane.
        type: raw
      kube_api_port:
        description: The port of each API server.
        type: raw
        default: 6443
      kube_api_vip:
        description: A free address in the control planes' subnet, which keepalived keeps on a healthy one.
        type: raw
      kube_api_vip_router_id:
        description: The VRRP router id, unique on the network. Unset, it is derived from the virtual IP.
        type: raw
      kube_api_cert_sans:
        description: Further names and addresses for the API server's certificate.
        type: raw
      kube_admin_kubeconfig_path:
        description: >-
          A kubeconfig on the controller to add the admin credential to. Its other entries stay. Unset, the credential
          is not fetched.
        type: raw
      kube_join_token:
        description: >-
          A bootstrap token, to join without SSH to a control plane. Unset, a short-lived one is created when needed.
        type: raw
      kube_join_ca_hash:
        description: The C(sha256:) hash of the cluster CA's public key, to go with the token.
        type: raw
      kube_join_unsafe_skip_ca_verification:
        description: Whether a join by token may trust any CA in place of the hash.
        type: raw
        default: false
      kube_join_token_ttl:
        description: Seconds that a created token lasts.
        type: raw
        default: 1800
      kube_kubeadm_patches:
        description: Merge patches for kubeadm's documents, as mappings or YAML text.
        type: raw
      kube_kubeadm_json_patches:
        description: RFC 6902 patches, each with C(kind) and C(patch), and optionally C(group) and C(version).
        type: raw
      kube_node_kubeadm_patches:
        description: One host's merge patches, applied after all of the cluster's patches.
        type: raw
      kube_node_kubeadm_json_patches:
        description: One host's RFC 6902 patches, applied last.
        type: raw
      kube_kubeadm_unmatched_patches:
        description: Whether to C(fail) or C(warn) when a patch matches no document.
        type: raw
        default: fail
      kube_kubeadm_ignore_preflight_errors:
        description: The names of kubeadm's own preflight checks to ignore.
        type: raw
      kube_join_timeout:
        description: Seconds for each wait of a join.
        type: raw
        default: 120
      kube_control_plane_timeout:
        description: Seconds that the control plane's components have to become healthy.
        type: raw
        default: 240
      kube_kubelet_identity:
        description: >-
          How a worker gets its certificates. With C(issued), a run signs them, and neither kubeadm nor a token is
          used.
        type: raw
        default: kubeadm
      kube_kubelet_serving_csr:
        description: >-
          Whether kubeadm's kubelets ask the cluster for a serving certificate, which a run approves if it matches the
          inventory.
        type: raw
        default: false
      kube_kubelet_certificate_ttl:
        description: Seconds that an issued certificate lasts.
        type: raw
        default: 31536000
      kube_kubelet_certificate_renew_before:
        description: >-
          Seconds before its end from which a run renews an issued certificate. Half its life is the most that counts.
        type: raw
        default: 7776000
      kube_kubelet_credentials_tmpfs:
        description: >-
          Whether issued keys and certificates live in memory only. After a reboot the node then needs a run.
        type: raw
        default: false
      kube_node_dns_names:
        description: Further DNS names for the kubelet's serving certificate.
        type: raw
      kube_signing_ca_cert:
        description: >-
          The cluster CA's certificate, as PEM text or a path on the controller, to sign issued certificates there.
          Unset, the cluster signs.
        type: raw
      kube_signing_ca_key:
        description: That CA's key, as PEM text or a path on the controller. It never reaches a host.
        type: raw
      kube_api_local_balancer:
        description: >-
          Whether each node reaches all API servers through a haproxy of its own. Setting it moves a live cluster.
        type: raw
        default: false
      kube_backup_schedule:
        description: >-
          When each control plane takes a backup, as a systemd calendar, or C(never).
        type: raw
        default: "*-*-* 00/6:00"
      kube_backup_keep:
        description: >-
          How many backups each control plane keeps.
        type: raw
        default: 8
      kube_backup_directory:
        description: >-
          Where a control plane keeps its backups.
        type: raw
        default: /var/lib/baremetal-kube/backups
      kube_backup_passphrase:
        description: >-
          Encrypts new backups, and opens the one that is restored.
        type: raw
      kube_control_plane_files:
        description: >-
          Files for each control plane, as C({PATH: {content or src, mode}}). Each is mounted where a flag names it.
          The mode is 0600 unless given.
        type: raw
      kube_static_pod_patches:
        description: >-
          Patches for the pods of C(etcd), C(kube-apiserver), C(kube-controller-manager) and C(kube-scheduler), by
          those names.
        type: raw
      kube_encryption:
        description: >-
          C(secretbox) or C(none), for Secrets at rest. Unset, a new cluster encrypts them, and a live one keeps what
          it has.
        type: raw
      kube_audit_policy:
        description: >-
          The API server's audit policy, as data, text or a path on the controller; or C(default) or C(none). Unset, a
          cluster that was made with the secure defaults has the default.
        type: raw
      kube_pod_security:
        description: >-
          The Pod Security level of namespaces that name none, or a mapping of C(level), C(warn), C(audit),
          C(version), C(exempt_namespaces), C(exempt_users) and C(exempt_runtime_classes).
        type: raw
      kube_authentication:
        description: >-
          The API server's AuthenticationConfiguration, or only its list of C(jwt) issuers, as data, text or a path on
          the controller.
        type: raw
