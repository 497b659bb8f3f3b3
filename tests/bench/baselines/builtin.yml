---
# The collection's files, programs and services, kept by ansible.builtin tasks. It is spared what it can be: facts,
# templates, packages, swap, firewalls, the Nodes' labels, and any check of what the running services use.
- name: Keep the nodes with builtin tasks
  hosts: kube_control_plane:kube_workers
  become: true
  gather_facts: false
  vars:
    own_files: "{{ bench_files[inventory_hostname] }}"
    programs: "{{ bench_downloads | rejectattr('url', 'search', 'gz$') }}"
    archives: "{{ bench_downloads | selectattr('url', 'search', 'gz$') }}"
  tasks:
    - name: Make the directories that a blank host lacks
      ansible.builtin.file:
        path: "{{ item }}"
        state: directory
        mode: u+rwx
      loop: "{{ own_files | map('dirname') | unique | reject('search', '(system|sysctl.d|load.d)$') + ['/opt/cni/bin'] }}"

    - name: Download the programs
      ansible.builtin.get_url:
        url: "{{ item.url }}"
        dest: /usr/local/bin/{{ item.url | basename | splitext | first }}
        checksum: sha256:{{ item.sha256 }}
        mode: "0755"
      loop: "{{ programs }}"

    - name: Download the archives
      ansible.builtin.get_url:
        url: "{{ item.url }}"
        dest: /var/cache/{{ item.url | basename }}
        checksum: sha256:{{ item.sha256 }}
        mode: "0644"
      loop: "{{ archives }}"

    - name: Unpack the archives
      ansible.builtin.unarchive:
        src: /var/cache/{{ item.url | basename }}
        remote_src: true
        dest: "{{ '/opt/cni/bin' if 'cni' in item.url else '/usr/local' }}"
        creates: "{{ '/opt/cni/bin/bridge' if 'cni' in item.url else '/usr/local/bin/containerd' }}"
      loop: "{{ archives }}"

    - name: Write the files
      ansible.builtin.copy:
        src: "{{ bench_copies }}/{{ ansible_host }}{{ item }}"
        dest: "{{ item }}"
        mode: u+rw
      loop: "{{ own_files }}"
      notify: Restart the services

    - name: Run the services
      ansible.builtin.systemd_service:
        name: "{{ item }}"
        enabled: true
        state: started
      loop: [containerd, kubelet, baremetal-kube-network]

    - name: Initialise or join
      ansible.builtin.command:
        argv:
          - kubeadm
          - "{{ 'init' if 'kube_control_plane' in group_names else 'join' }}"
          - --config=/etc/kubernetes/baremetal-kubeadm.yaml
        creates: /etc/kubernetes/kubelet.conf

    - name: Read the pod CIDRs, for the routes and the CNI configuration # noqa: run-once[task]
      ansible.builtin.command: kubectl --kubeconfig=/etc/kubernetes/admin.conf get nodes --output=json
      run_once: true
      changed_when: false

  handlers:
    - name: Restart the services
      ansible.builtin.systemd_service:
        name: "{{ item }}"
        daemon_reload: true
        state: restarted
      loop: [containerd, kubelet, baremetal-kube-network]
