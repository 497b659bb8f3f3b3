---
# AWX renders the injectors, so Ansible must not.
awx_kit_credential_types:
  - name: Kubernetes join token
    description: Joins workers with no SSH to a control plane.
    kind: cloud
    inputs:
      fields:
        - id: token
          label: Bootstrap token
          help_text: From `kubeadm token create --print-join-command`.
          type: string
          secret: true
        - id: ca_hash
          label: CA certificate hash
          help_text: From the same command, with its `sha256:`.
          type: string
      required: [token, ca_hash]
    injectors:
      extra_vars:
        kube_join_token: !unsafe "{{ token }}"
        kube_join_ca_hash: !unsafe "{{ ca_hash }}"

  - name: Kubernetes kubeconfig
    description: Runs the cluster-wide steps from the job, and not on a control plane.
    kind: cloud
    inputs:
      fields:
        - id: kubeconfig
          label: Kubeconfig
          help_text: With its certificates or token in it, as `kubectl config view --minify --flatten` prints it.
          type: string
          secret: true
          multiline: true
      required: [kubeconfig]
    injectors:
      file:
        template: !unsafe "{{ kubeconfig }}"
      extra_vars:
        kube_api_kubeconfig: !unsafe "{{ tower.filename }}"

  - name: Kubernetes signing CA
    description: Signs the certificates of workers whose kube_kubelet_identity is issued.
    kind: cloud
    inputs:
      fields:
        - id: certificate
          label: CA certificate
          help_text: The cluster's ca.crt.
          type: string
          multiline: true
        - id: key
          label: CA key
          help_text: The cluster's ca.key, with no passphrase. It never reaches a host.
          type: string
          secret: true
          multiline: true
      required: [certificate, key]
    injectors:
      file:
        template.certificate: !unsafe "{{ certificate }}"
        template.key: !unsafe "{{ key }}"
      extra_vars:
        kube_signing_ca_cert: !unsafe "{{ tower.filename.certificate }}"
        kube_signing_ca_key: !unsafe "{{ tower.filename.key }}"
