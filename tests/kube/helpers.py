"""Typed records and verdicts from the plain objects that tests write."""

import podledger
from podledger.api.objects import inventory
from podledger.inputs.objects.decoding import decode
from podledger.kube.releases import features
from podledger.model.pod import PodSpec
from podledger.model.quantity import parse
from podledger.model.source import NOWHERE

FEATURES = features("1.34")


def record(raw, kind=PodSpec):
    return decode(raw, kind, NOWHERE)


def loaded(item):
    [found] = inventory([item]).objects.values()
    return found


def amounts(**written):
    return {name: parse(amount) for name, amount in written.items()}


def judged(subject, *state, version="1.34", gates=None, complete=()):
    """The ledger of one object. `complete` names the kinds of which `state` holds every object."""
    known = podledger.load(state)
    inventory(known).complete |= set(complete)
    target = podledger.Target(kube_version=version, feature_gates=gates or {})
    return podledger.charge([subject], state=known, target=target)


def charged(subject, *state, **options):
    [only] = judged(subject, *state, **options).workloads
    return only


def cause(subject, *state, **options):
    """Why the Pod is refused, without the words that name it; or None."""
    rejection = charged(subject, *state, **options).rejection
    return rejection and rejection.partition(": ")[2]
