"""Rules about one Pod template."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from podledger.analysis.checks.injected import how_to_size
from podledger.analysis.checks.rules import RULES, finding
from podledger.analysis.ledger.edits import is_within, of_template, path_in
from podledger.analysis.ledger.entry import Entry
from podledger.analysis.ledger.savings import savings
from podledger.kube.qos import qos
from podledger.kube.releases import Features
from podledger.kube.requests import CAPPED, aggregate, uncapping
from podledger.kube.validation import overcommits
from podledger.model.finding import Finding
from podledger.model.pod import SIDES
from podledger.model.quantity import MI, Amounts, exact, human, in_order, is_bytes
from podledger.model.remedy import Edit, in_words


def findings(entry: Entry, features: Features) -> Iterator[Finding]:
    if not all(container.is_sidecar for container in entry.spec.init_containers):
        yield from _idle(entry, features)
        yield from _bare_init(entry, features)
    is_refused_for_it = entry.rejection and entry.rejection.path == ("overhead",)
    if entry.pod_set.template.spec.overhead and not entry.is_live and not is_refused_for_it:
        message = "spec.overhead is written by hand, so its Pods are refused once the RuntimeClass's overhead differs"
        fix = RULES["handwritten-overhead"].fix
        remedies = in_words(fix, of_template(entry, "remove", "overhead"))
        yield finding("handwritten-overhead", message, entry.ref, entry.locate("overhead"), fix, remedies)
    bill = entry.bill
    if bill and bill.trim and all(10 * cut <= bill.asked.get(name, 0) for name, cut in bill.trim.items()):
        message = f"each Pod is billed {spelt(bill.billed)}, and is just over {spelt(bill.trimmed_size)}"
        cuts = " and ".join(f"{exact(name, bill.trim[name])} of {name}" for name in in_order(bill.trim))
        yield finding("just-over-size", message, entry.ref, entry.locate("containers", 0, "resources"), f"trim {cuts}")


def spelt(amounts: Amounts) -> str:
    return " and ".join(f"{human(name, amounts[name])} {name}" for name in in_order(amounts))


def _much(saved: Amounts, entry: Entry) -> dict[str, int]:
    def least(name: str) -> int:
        return max(100 if name == "cpu" else 128 * MI if is_bytes(name) else 1, -(-entry.charge.requests[name] // 5))

    return {name: milli for name, milli in saved.items() if milli >= least(name)}


def _idle(entry: Entry, features: Features) -> Iterator[Finding]:
    spec = entry.spec
    run = aggregate(replace(spec, init_containers=tuple(c for c in spec.init_containers if c.is_sidecar)), "requests")
    if not _much({name: milli - run.get(name, 0) for name, milli in entry.charge.requests.items()}, entry):
        return
    positions = {container.name: index for index, container in enumerate(spec.init_containers)}
    idle: dict[str, int] = {}
    lowered: list[tuple[str, str, int]] = []
    first: tuple[str, str] | None = None
    for saving in savings(spec, features):
        # Neither the place nor the size of an injected container is written where this would point.
        if not (saved := _much(saving.saved, entry)) or entry.injected.keys() & saving.containers:
            continue
        names = ", ".join(saving.containers)
        if saving.edit == "move-sidecars":
            message = f"sidecar {names} starts before an init container, which adds {spelt(saved)} to each Pod"
            fix = f"list {names} after the init containers, if they can run without it"
            source = entry.locate("initContainers", positions[saving.containers[0]])
            yield finding("sidecar-order", message, entry.ref, source, fix)
        elif saving.edit == "lower-init":
            (name,) = saved
            idle |= saved
            first = first or (saving.containers[0], name)
            lowered += ((each, name, milli) for each, milli in zip(saving.containers, saving.new_requests, strict=True))
    if first:
        message = f"init containers set the charge, so each Pod holds {spelt(idle)} idle for as long as it runs"
        source = entry.locate("initContainers", positions[first[0]], "resources", "requests", first[1])
        is_tied = entry.qos.name == "Guaranteed" or not all(map(overcommits, idle))
        phrases, edits = [], []
        for container, name, milli in lowered:
            phrases.append(f"the {name} request of {container} to {exact(name, milli)}")
            for side in SIDES if is_tied else SIDES[:1]:
                old = spec.init_containers[positions[container]].resources.side(side).get(name)
                if old is not None:
                    field = entry.locate("initContainers", positions[container], "resources", side, name)
                    path = path_in(entry.owner, field)
                    edits.append(Edit("lower", entry.ref, path, exact(name, milli), exact(name, old), container))
        fix = f"lower {' and '.join(phrases)}"
        if is_tied:
            fix += ", and each limit with its request"
        remedies = in_words(fix, edits if is_within(entry.owner, source) else ())
        yield finding("idle-init", message, entry.ref, source, fix, remedies)


def _bare_init(entry: Entry, features: Features) -> Iterator[Finding]:
    spec = entry.spec
    for index, container in enumerate(spec.init_containers):
        lacking = [name for name in CAPPED if not container.resources.limits.get(name)]
        if container.is_sidecar or not lacking:
            continue
        lost = []
        limited = [c for c in spec.init_containers if c.is_sidecar or all(map(c.resources.limits.get, lacking))]
        without = replace(spec, init_containers=tuple(limited))
        if entry.qos.name != "Guaranteed" and qos(without, features).name == "Guaranteed":
            lost.append("the Guaranteed class")
        sidecars = replace(spec, init_containers=tuple(c for c in spec.init_containers if c.is_sidecar))
        caps = [
            n for n in lacking if uncapping(spec, n, features) is container and not uncapping(sidecars, n, features)
        ]
        if caps:
            lost.append(f"its {' and '.join(caps)} cap")
        if lost:
            message = (
                f"init container {container.name} has no {' or '.join(lacking)} limit, "
                f"which costs the Pod {' and '.join(lost)}"
            )
            is_injected = container.name in entry.injected
            fix = how_to_size(entry, [(container.name, ("limits", name)) for name in lacking]) if is_injected else ""
            yield finding("bare-init", message, entry.ref, entry.locate("initContainers", index), fix)
