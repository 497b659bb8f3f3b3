---
# An answer is an extra variable, and so hides the inventory's value, even when it is blank. So the surveys ask only
# what belongs to one run, and a question is required unless a blank answer is a safe one.
awx_kit_questions:
  batch: &batch
    variable: kube_rollout_batch
    question_name: Workers to change at once
    question_description: After the canary. A count, or a percentage of all workers.
    type: text
    required: true
    default: 25%
    min: 1
    max: 16
  failures: &failures
    variable: kube_rollout_max_failures
    question_name: Nodes that may fail
    question_description: The rollout stops when more than these have failed.
    type: integer
    required: true
    default: 0
    min: 0
    max: 10000
  force: &force
    variable: kube_drain_force
    question_name: Evict pods that nothing would recreate?
    question_description: If not, a drain that finds one fails.
    type: multiplechoice
    choices: ["no", "yes"]
    required: true
    default: "no"
  discard: &discard
    variable: kube_drain_delete_emptydir
    question_name: Delete the data in the emptyDir volumes of evicted pods?
    question_description: If not, a run that would drain such a pod is refused.
    type: multiplechoice
    choices: ["no", "yes"]
    required: true
    default: "no"
  wait: &wait
    variable: kube_ready_timeout
    question_name: Seconds to wait for a node
    question_description: For its pod CIDR, and again for it to be Ready.
    type: integer
    required: true
    default: 180
    min: 1
    max: 86400
  hosts: &hosts
    question_description: Their names in the inventory, with commas between.
    type: text
    required: true
    min: 1
    max: 65536
  path: &path
    type: text
    required: true
    min: 1
    max: 4096
  confirm: &confirm
    question_description: Only a job of the type Check runs without a yes.
    type: multiplechoice
    choices: ["no", "yes"]
    required: true
    default: "no"

awx_kit_job_template_defaults:
  job_type: run
  diff_mode: true
  ask_job_type_on_launch: true
  ask_limit_on_launch: true
  ask_credential_on_launch: true
  extra_vars:
    # The file would be lost with the job, and so be a change in every run.
    kube_admin_kubeconfig_path: ""

awx_kit_job_templates:
  - name: bootstrap
    description: Make the cluster, add hosts, and roll out changes.
    playbook: playbooks/bootstrap.yml
    survey: [*batch, *failures, *force, *discard]

  - name: join
    description: Join workers to an existing cluster, and roll out changes to them.
    playbook: playbooks/join.yml
    can_slice: true
    survey: [*batch, *failures, *force, *discard, *wait]

  - name: routes
    description: Have the nodes keep the routes between their pods.
    playbook: playbooks/routes.yml
    can_slice: true
    survey: [*wait]

  - name: audit
    description: Compare the inventory, the files and the running processes.
    playbook: playbooks/audit.yml
    can_slice: true
    survey:
      - variable: kube_audit_fail_on_drift
        question_name: Fail on any finding?
        question_description: The output lists the findings either way.
        type: multiplechoice
        choices: ["no", "yes"]
        required: true
        default: "no"

  - name: upgrade
    description: Upgrade the control planes, and then the workers.
    playbook: playbooks/upgrade.yml
    survey:
      - variable: kube_version
        question_name: Kubernetes version
        question_description: Such as 1.34.3. If the inventory has kube_version, set it there too.
        type: text
        required: true
        min: 5
        max: 64
      - *batch
      - *failures
      - *force
      - *discard

  - name: maintain
    description: Give each node a drained turn for its packages, your tasks and a reboot.
    playbook: playbooks/maintain.yml
    survey:
      - variable: kube_maintenance_packages
        question_name: Upgrade the system's packages?
        question_description: The plan lists each with its old and new version.
        type: multiplechoice
        choices: ["no", "yes"]
        required: true
        default: "no"
      - variable: kube_maintenance_reboot
        question_name: When to reboot a node
        question_description: A node needs it after a new kernel, or when a service runs code that was replaced.
        type: multiplechoice
        choices: [if_needed, always, never]
        required: true
        default: if_needed
      - *batch
      - *failures
      - *force
      - *discard

  - name: take out of service
    description: Drain hosts for a repair, and leave them cordoned.
    playbook: playbooks/maintain.yml
    survey:
      - <<: *hosts
        variable: kube_maintenance_out
        question_name: Hosts to take out of service
      - *force
      - *discard

  - name: return to service
    description: Check that repaired hosts work, and uncordon them.
    playbook: playbooks/maintain.yml
    survey:
      - <<: *hosts
        variable: kube_maintenance_back
        question_name: Hosts to return to service

  - name: reset
    description: Remove hosts from the cluster.
    playbook: playbooks/reset.yml
    survey:
      - <<: *hosts
        variable: kube_reset_hosts
        question_name: Hosts to remove
      - <<: *confirm
        variable: kube_reset_confirm
        question_name: Delete their pods and their etcd data?
      - *force
      - *discard

  - name: backup
    description: Take a backup, prove it by a rehearsal, and fetch it.
    playbook: playbooks/backup.yml
    survey:
      - <<: *path
        variable: kube_backup_path
        question_name: Where to put the backup
        question_description: A directory or file on a volume that is mounted into jobs. All else ends with the job.

  - name: restore
    description: Rebuild the control planes from a backup.
    playbook: playbooks/restore.yml
    survey:
      - <<: *path
        variable: kube_restore_path
        question_name: The backup
        question_description: A file on a volume that is mounted into jobs.
      - <<: *confirm
        variable: kube_restore_confirm
        question_name: Set aside all that was written since the backup?

  - name: recover
    description: Regain etcd's quorum from the surviving member with the newest data.
    playbook: playbooks/recover.yml
    survey:
      - <<: *confirm
        variable: kube_recover_confirm
        question_name: Give up the other members, and the writes that only they have?

  - name: rotate
    description: Renew the control planes' certificates now, or replace the key of the Secrets.
    playbook: playbooks/rotate.yml
    survey:
      - variable: kube_rotate
        question_name: What to replace
        question_description: The control planes take their turns one at a time.
        type: multiselect
        choices: [certificates, encryption_key]
        required: true

  - name: bundle
    description: Collect the programs and images for an air gap.
    playbook: playbooks/bundle.yml
    survey:
      - <<: *path
        variable: kube_bundle_path
        question_name: Where to write the bundle
        question_description: A directory or .tar file on a volume that is mounted into jobs. All else ends with the job.
      - variable: kube_bundle_architectures
        question_name: Architectures
        question_description: Those of the hosts that will install from it.
        type: multiselect
        choices: [amd64, arm64]
        required: true
        default: amd64

  - name: diagnose
    description: Collect redacted logs and state from the hosts into one archive.
    playbook: playbooks/diagnose.yml
    survey:
      - <<: *path
        variable: kube_diagnose_path
        question_name: Where to put the archive
        question_description: A directory or file on a volume that is mounted into jobs. All else ends with the job.
      - variable: kube_diagnose_hours
        question_name: Hours of logs
        question_description: Counted back from now.
        type: integer
        required: true
        default: 24
        min: 1
        max: 720

  - name: kubeconfig
    description: Issue a colleague a kubeconfig with a name, groups and an end date.
    playbook: playbooks/kubeconfig.yml
    survey:
      - variable: kube_user_name
        question_name: The user's name
        question_description: As role bindings and the audit log will have it.
        type: text
        required: true
        min: 1
        max: 64
      - variable: kube_user_groups
        question_name: The user's groups
        question_description: With commas between. Leave it blank for none.
        type: text
        required: false
        min: 0
        max: 4096
      - variable: kube_user_until
        question_name: The last day on which it works
        question_description: Such as 2030-06-30. It cannot be revoked before that day.
        type: text
        required: true
        min: 10
        max: 10
      - <<: *path
        variable: kube_user_kubeconfig_path
        question_name: Where to put the kubeconfig
        question_description: A file on a volume that is mounted into jobs. It will hold the user's private key.
