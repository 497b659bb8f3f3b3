"""The steps of the playbook `kubeconfig`. The user's key stays on the controller, and the CA's where it is."""

from __future__ import annotations

import base64
import contextlib
import dataclasses
from datetime import datetime, timezone

from ansible.utils.display import Display

from ...module_utils.clients import kubeconfig
from ...module_utils.clients.client import Client, Unreachable, Untrusted
from ...module_utils.clients.kubeconfig import Kubeconfig
from ...module_utils.cluster import users
from ...module_utils.errors import KubeError
from ...module_utils.findings import Findings
from ...module_utils.system.state import digest
from .. import admin_kubeconfig, certificates, job_disk, slots, user_certificate
from ..action import Action
from ..admin_kubeconfig import Document, Stored
from ..plan import endpoint, machine
from ..plan.cluster import CONTROL_PLANES, rivals, survey
from ..settings.variables import Settings
from ..signing import signed_by
from ..task import Result
from ..user_certificate import User

_PATH = "kube_user_kubeconfig_path"
_SUBJECT = "This kubeconfig"
_ADMINISTRATORS = "kubeadm:cluster-admins"
_WHO_AM_I = "/apis/authentication.k8s.io/v1/selfsubjectreviews"


def _user(settings: Settings, findings: Findings) -> User:
    """Stop at every problem that there is so far."""
    needed = {
        "kube_user_name": (settings.user_name, "the user's name"),
        "kube_user_until": (settings.user_until, "the last day, such as 2030-06-30"),
        _PATH: (settings.user_kubeconfig_path, "the file on the controller"),
    }
    # A variable with a problem has no value either.
    for name, (value, meaning) in needed.items() if not findings.problems else ():
        if not value:
            findings.problem(f"{name} is not set. Give {meaning}.")
    if settings.user_name:
        findings.check("kube_user_name", user_certificate.own_name, settings.user_name)
    for group in settings.user_groups:
        findings.check("kube_user_groups", user_certificate.own_name, group)
    until = settings.user_until and findings.check("kube_user_until", user_certificate.last_day, settings.user_until)
    for problem in admin_kubeconfig.problems(settings.user_kubeconfig_path, _PATH):
        findings.problem(problem)
    if settings.user_kubeconfig_path:
        findings.check(_PATH, job_disk.require_lasting, settings.user_kubeconfig_path)
    findings.stop_if_any(_SUBJECT)
    assert until
    return User(str(settings.user_name), sorted(set(settings.user_groups)), until)


def choose(action: Action) -> Result:
    """Check the variables. Return the control plane that asks the API, and the server that the user is to ask."""
    settings, hosts = action.settings, action.group(CONTROL_PLANES)
    _user(settings, action.findings)
    answers = {host: found for host in action.batch if (found := slots.ENROLMENT.find(host))}
    answers, strangers = machine.without_strangers(answers, map(action.claim_of, hosts))
    action.changes.warnings += [*action.findings.warnings, *strangers.values()]
    cluster = survey(hosts, action.batch, answers, None)
    for problem in rivals(hosts, answers):
        action.findings.problem(problem)
    if not cluster.live:
        causes = [f" {host}: {found['admin_error']}" for host, found in answers.items() if "admin_error" in found]
        action.findings.problem(f"No control plane answers whose API server works.{''.join(causes)}")
    action.findings.stop_if_any(_SUBJECT)
    return {"host": cluster.api_host, "server": endpoint.for_outside(cluster.live["server"], settings, cluster)}


def issue(action: Action) -> Result:
    user, path = _user(action.settings, action.findings), str(action.settings.user_kubeconfig_path)
    signer = action.call(users.signer, None, "the API server")
    # Most clusters are named kubernetes.
    cluster = f"{action.settings.cluster_name}-{digest(sorted(certificates.pins(signer.ca_pem)))[:10]}"
    own = f"{user.name}@{cluster}"
    own = f"user-{own}" if admin_kubeconfig.is_ours(own) else own
    names = {"cluster": cluster, "user": own, "context": own}
    wanted = Kubeconfig(action.args["server"], signer.ca_pem)

    def revise(stored: Stored) -> Document | None:
        present = stored.context(own)
        bodies = {"cluster": {"server": wanted.server, "certificate-authority-data": _encoded(wanted.ca_pem)}}
        if present and not user.flaw(present, wanted.ca_pem):
            if (present.server, present.ca_pem) == (wanted.server, wanted.ca_pem):
                return None
            config = present
        else:
            for obstacle in user.obstacles(signer):
                action.findings.problem("kube_user_until", obstacle)
            action.findings.stop_if_any(_SUBJECT)
            _warn(action, user, stored, own, wanted)
            config = _issued(action, user, wanted, present)
        pair = {"client-certificate-data": config.client_certificate_pem, "client-key-data": config.client_key_pem}
        bodies["user"] = {key: _encoded(pem) for key, pem in pair.items()}
        return admin_kubeconfig.with_context(stored, names, bodies, action.changes)

    admin_kubeconfig.update(path, _PATH, f"put the credential of {user.name} into {path}", revise, action.changes)
    if not action.check_mode:
        Display().display(f"{path} has the context {own}, which works through {user.until} (UTC).")
    return {"context": own}


def _encoded(pem: str) -> str:
    return base64.b64encode(pem.encode()).decode()


def _warn(action: Action, user: User, stored: Stored, own: str, wanted: Kubeconfig) -> None:
    if others := kubeconfig.section(stored.document, "user").keys() - {own}:
        action.changes.warn(
            f"{stored.path} also has the credentials of {', '.join(sorted(others))}. Do not hand it on."
        )
    if _ADMINISTRATORS in user.groups:
        action.changes.warn(
            f"{_ADMINISTRATORS} is the group of admin.conf, so its rights cannot be taken from {user.name} before "
            f"{user.until}. A group of your own, with a ClusterRoleBinding, can lose them at any time."
        )
    present = stored.context(own)
    with contextlib.suppress(KubeError):
        earlier = certificates.first(present.client_certificate_pem if present else "")
        end = certificates.end(earlier)
        if signed_by(earlier, certificates.load(wanted.ca_pem)) and end > datetime.now(timezone.utc):
            action.changes.warn(
                f"Any copy of the earlier certificate of {user.name} works until {end:%Y-%m-%d %H:%M} UTC."
            )


def _issued(action: Action, user: User, wanted: Kubeconfig, present: Kubeconfig | None) -> Kubeconfig:
    """Check mode returns no credential."""
    groups = f", in {', '.join(user.groups)}," if user.groups else ""
    action.changes.do(f"have the cluster sign a certificate for {user.name}{groups} through {user.until}", None)
    if action.check_mode:
        return wanted
    key, request = user.request()
    asked = users.Signing(request, user.end, action.settings.service_timeout)
    certificate = action.call(users.sign, asked, "the cluster to sign the certificate (kube_service_timeout)")
    config = dataclasses.replace(wanted, client_certificate_pem=certificate, client_key_pem=key)
    if flaw := user.flaw(config, wanted.ca_pem):
        raise KubeError(
            f"The certificate that the cluster signed {flaw}. It is not as asked, and its key was discarded."
        )
    if present:
        config = dataclasses.replace(config, proxy_url=present.proxy_url, tls_server_name=present.tls_server_name)
    _try(action, user, config)
    return config


def _try(action: Action, user: User, config: Kubeconfig) -> None:
    try:
        seen = Client(config).create(_WHO_AM_I, {}, timeout=5)["status"]["userInfo"]
    except KubeError as error:
        if isinstance(error, Untrusted) or not isinstance(error, Unreachable):
            raise KubeError(f"The new credential does not work, and was discarded. {error}") from None
        action.changes.warn(f"The new credential was not tried from the controller. {error}")
        return
    if seen["username"] != user.name:
        raise KubeError(f"{config.server} takes the new credential for {seen['username']}, so it was discarded.")
