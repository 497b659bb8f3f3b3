---
- name: Verify the cluster
  hosts: kube_control_plane[0]
  become: true
  gather_facts: false
  vars:
    kubectl: /usr/local/bin/kubectl --kubeconfig=/etc/kubernetes/admin.conf --namespace=molecule
  tasks:
    - name: Check that there are as many Ready nodes as hosts
      ansible.builtin.command: "{{ kubectl }} wait nodes --all --for=condition=Ready --timeout=0"
      changed_when: false
      register: ready
      failed_when: >-
        ready.rc != 0 or ready.stdout_lines | length != query('inventory_hostnames', 'kube_control_plane:kube_workers') | length

    - name: Start a pod on each node
      ansible.builtin.command:
        cmd: "{{ kubectl }} apply --filename=-"
        stdin: "{{ lookup('ansible.builtin.template', 'echo.yml.j2') }}"
      changed_when: true

    - name: Wait until they run
      ansible.builtin.command: "{{ kubectl }} rollout status daemonset/echo --timeout=180s"
      changed_when: false

    - name: Read their addresses
      ansible.builtin.command: "{{ kubectl }} get pods --output=json"
      changed_when: false
      register: listed

    - name: Check that each pod reaches each address
      ansible.builtin.command: "{{ kubectl }} exec {{ item.0.metadata.name }} -- sh -c 'sleep 0.2 | nc -w 2 {{ item.1.1.ip }} 8000'"
      vars:
        pods: "{{ (listed.stdout | from_json)['items'] }}"
      loop: "{{ pods | product(pods | subelements('status.podIPs')) }}"
      loop_control:
        label: "{{ item.0.spec.nodeName }} to {{ item.1.1.ip }}"
      changed_when: false
      register: answer
      until: answer.stdout == item.1.0.metadata.name
      retries: 30
      delay: 1

    - name: Check that no node was left out
      ansible.builtin.assert:
        that: (listed.stdout | from_json)['items'] | length == ready.stdout_lines | length
