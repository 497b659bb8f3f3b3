"""What a run knows, in the order in which it learns it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Optional

from ..module_utils.backup.archive import Contents
from ..module_utils.cluster.sync import Synced
from ..module_utils.kubeadm.ring import Key
from ..module_utils.model.observed import Enrolment, NodeFacts, Observed
from ..module_utils.resources.steps import Pause
from ..module_utils.runner import Reply
from .bundle.check import Verified
from .plan.cluster import Survey
from .plan.drift import Drift
from .plan.encryption import Step
from .plan.joins import Secrets
from .plan.removal import Removal
from .plan.rollout import Schedule
from .plan.summary import Planned
from .report.journal import Turn
from .store import Slot

if TYPE_CHECKING:
    from .plan.addons import Addons

# Of each host.
OBSERVED = Slot[Observed]("observed")
# Of a host that is asked only whose node it is. It is None if the host did not answer.
ENROLMENT = Slot[Optional[Enrolment]]("enrolment")
PLANNED = Slot[Planned]("planned")
DRIFT = Slot[Drift]("drift")
FORESEEN = Slot[dict[str, Reply[Optional[Pause]]]]("foreseen")
TURN = Slot[Turn]("turn")
# A kubelet's signing requests, and then its certificates.
REQUESTS = Slot[dict[str, str]]("requests")
CERTIFICATES = Slot[dict[str, str]]("certificates")
REMOVAL = Slot[Removal]("removal")

# Of the run.
SURVEY = Slot[Survey]("survey")
# All that the run began with.
HOSTS = Slot[list[str]]("hosts")
NODES = Slot[dict[str, NodeFacts]]("nodes")
BUNDLES = Slot[Verified]("bundles")
COMPARED = Slot[Reply[Synced]]("compared")
SCHEDULE = Slot[Schedule]("schedule")
JOIN_SECRETS = Slot[Secrets]("join-secrets")
CA_HASHES = Slot[list[str]]("ca-hashes")
# The encryption keys that a new control plane gets; the steps to another key, and that key.
RING = Slot[list[Key]]("ring")
KEY_STEPS = Slot[list[Step]]("key-steps")
KEY = Slot[Key]("key")
ADDONS: Slot[Addons] = Slot("addons")

# Of a restore, which reads it before the probes empty the slots of the run and of its hosts.
BACKUP, ACROSS_PROBES = Slot[Contents]("backup"), "\0"

# Of both.
SYNCED = Slot[Synced]("synced")
