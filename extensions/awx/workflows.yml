---
# Each runs a job template in check mode, waits for an approval, and runs it for real, bound to that plan.
# It has the template's survey.
awx_kit_workflows:
  - name: plan, approve, bootstrap
    description: Show what bootstrap would change, and change it once that is approved.
    job_template: bootstrap
    approval_timeout: 86400

  - name: plan, approve, upgrade
    description: Show what an upgrade would change, and upgrade once that is approved.
    job_template: upgrade
    approval_timeout: 86400

  - name: plan, approve, maintain
    description: Show which nodes would be patched and rebooted, and do that once it is approved.
    job_template: maintain
    approval_timeout: 86400
