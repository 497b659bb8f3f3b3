---
argument_specs:
  main:
    short_description: Install Kubernetes, containerd, runc and the CNI plugins
    description: >-
      Downloads what is missing or altered from the upstream layouts, and verifies all of it before a file is
      replaced.
    author: The baremetal.kube maintainers
    options:
      kube_containerd_version:
        description: >-
          The version of containerd, 1.6 or newer. Unset, a node keeps its own, and a new one gets one that suits its
          Kubernetes.
        type: raw
      kube_runc_version:
        description: The version of runc. Unset, a node keeps its own, and a new one gets one that suits its containerd.
        type: raw
      kube_cni_plugins_version:
        description: The version of the CNI plugins, 1.3 or newer. Unset, a node keeps its own.
        type: raw
      kube_containerd_static:
        description: Whether to take containerd's static build, for a host with an old glibc.
        type: raw
        default: false
      kube_kubernetes_url:
        description: >-
          The base URL of kubelet, kubeadm and kubectl. Like the other base URLs, it may hold a user name and
          password.
        type: raw
        default: https://dl.k8s.io/release
      kube_containerd_url:
        description: The base URL of containerd.
        type: raw
        default: https://github.com/containerd/containerd/releases/download
      kube_runc_url:
        description: The base URL of runc.
        type: raw
        default: https://github.com/opencontainers/runc/releases/download
      kube_cni_plugins_url:
        description: The base URL of the CNI plugins.
        type: raw
        default: https://github.com/containernetworking/plugins/releases/download
      kube_crictl_url:
        description: The base URL of crictl, which only kubeadm 1.30 needs.
        type: raw
        default: https://github.com/kubernetes-sigs/cri-tools/releases/download
      kube_checksums:
        description: >-
          SHA-256 checksums to use in place of the published ones, by C(kubelet), C(kubeadm), C(kubectl),
          C(containerd), C(runc), C(cni_plugins) or C(crictl). A name may end in C(/amd64) or C(/arm64).
        type: raw
      kube_download_timeout:
        description: Seconds that one download may take.
        type: raw
        default: 600
      kube_checksums_from:
        description: >-
          C(catalogue) holds a download to the collection's checksum, where it has one. C(site) always takes the one
          beside the file, as a mirror of rebuilt binaries needs.
        type: raw
        default: catalogue
