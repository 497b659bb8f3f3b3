"""The steps that replace certificates which have expired. They come before the plan, which needs the API."""

from __future__ import annotations

from ...module_utils.identity.credentials import CLIENT
from ...module_utils.kubeadm import kubelet_certificate, renewal
from .. import signing, slots
from ..action import Action


def control_plane(action: Action) -> None:
    action.call(renewal.revive, None, "kubeadm to renew its certificates")


def await_control_plane(action: Action) -> None:
    if not action.check_mode:
        timeout = action.settings.control_plane_timeout
        action.call(renewal.await_revived, timeout, "its control plane to work (kube_control_plane_timeout)")


def request(action: Action) -> None:
    slots.REQUESTS.add({CLIENT: action.call(kubelet_certificate.request, action.plan.name)}, action.host)


def sign(action: Action) -> None:
    requests = slots.REQUESTS.get(action.host)
    if not action.check_mode:
        signing.require_own(action.node.spec, requests)
    slots.CERTIFICATES.add({CLIENT: action.call(kubelet_certificate.sign, requests[CLIENT])}, action.host)


def install(action: Action) -> None:
    action.call(kubelet_certificate.install, slots.CERTIFICATES.get(action.host)[CLIENT], "the kubelet to start")
