---
argument_specs:
  main:
    short_description: Prepare the operating system for Kubernetes
    description: >-
      Installs packages, sets kernel modules and sysctls that last over a reboot, applies the swap policy and opens
      firewalld or ufw.
    author: The baremetal.kube maintainers
    options:
      kube_os_family:
        description: >-
          Treat the host as C(debian), with apt, or as C(el), with dnf. It ends the warning about an unknown
          distribution. By default C(/etc/os-release) decides.
        type: raw
      kube_host_packages:
        description: Further packages to install.
        type: raw
      kube_host_kernel_modules:
        description: Further kernel modules to load.
        type: raw
      kube_host_sysctls:
        description: Further sysctls, as a mapping.
        type: raw
      kube_swap:
        description: >-
          C(disable) turns swap off, now and at boot. C(allow) lets the kubelet run with it. C(refuse) fails on a host
          that has it.
        type: raw
        default: disable
      kube_firewall:
        description: >-
          C(open) opens an active firewalld or ufw, and refuses other rules that drop the cluster's traffic. C(ignore)
          leaves the firewall to you.
        type: raw
        default: open
      kube_preflight_skip:
        description: >-
          Preflight checks to skip, of C(clock), C(disk), C(leftovers), C(ports), C(resources), C(routes) and
          C(versions); for an upgrade, C(rehearsal); and for a snapshot that does not show its cluster, C(origin).
        type: raw
      kube_package_lock_timeout:
        description: Seconds to wait for the package manager's lock.
        type: raw
        default: 300
