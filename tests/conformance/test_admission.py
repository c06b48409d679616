"""Generated Pods and policies go to a real API server and scheduler, whose answers must be ours."""

import itertools

import pytest
from hypothesis import assume, event, given
from hypothesis import strategies as st

from tests.conformance.comparison import admitted_part, attempt, examples, in_thousandths, ledger, our_quota_use, within
from tests.conformance.control_plane import wait_until
from tests.kube import strategies as generated
from tests.kube.refusals import settled
from tests.support import kube_object, limit_range, pod, priority_class, resource_quota

CONTROL_PLANE = {"scheduler": True}
RUNTIME_CLASS = "(this case's own)"


class Cluster:
    """Sets up one case after another.

    Admission and the scheduler read from caches that lag. Each cache sees changes in order, so a marker that is
    written last and then seen proves that everything before it has arrived.
    """

    def __init__(self, plane):
        self.plane, self.api = plane, plane.api
        self._marks = itertools.count(1)
        self._refusing, self._open = plane.namespace(), plane.namespace()
        self._limit_range = self.api.create(limit_range({}), self._refusing)
        self._quota = self.api.create(resource_quota({"cpu": "0"}), self._refusing)
        classes = [priority_class("high", 1000), priority_class("low", -5, preemptionPolicy="Never")]
        self.priority_classes = [self.api.create(each) for each in (*classes, priority_class("ordinary", 10))]

    def set_global_default(self, wanted):
        self.priority_classes[-1] = self.api.patch(self.priority_classes[-1], {"globalDefault": wanted})

        def seen():
            return ("priorityClassName" in self.api.create(pod(), self._open, dryRun="All")["spec"]) == wanted

        wait_until(seen, "the PriorityClass")

    def add_policies(self, policies, namespace):
        """The stored policies. A quota gets the status that its controller would give it in an empty namespace."""
        stored = []
        for policy in policies:
            if found := attempt(self.plane, policy, namespace)[0]:
                if hard := found["spec"].get("hard"):
                    self.api.patch_status(found, {"hard": hard, "used": dict.fromkeys(hard, "0")})
                stored.append(within(namespace, policy))
        mark = f"{next(self._marks) * 10 + 1}m"
        item = {"type": "Container", "defaultRequest": {"cpu": mark}}
        self.api.patch(self._limit_range, {"spec": {"limits": [item]}})
        self.api.patch_status(self._quota, {"hard": {"cpu": "0"}, "used": {"cpu": mark}})

        def seen():
            refusal = attempt(self.plane, pod(), self._refusing, dryRun="All")[1]
            return f"requested: cpu={mark}, used: cpu={mark}" in (refusal or "")

        wait_until(seen, "the policies")
        return stored

    def scheduler_figures(self):
        name = f"mark-{next(self._marks)}"
        marker = self.api.create(pod(name, {"cpu": "1"}, schedulerName="none"), self._open)
        figures = wait_until(lambda: (self._open, name) in (seen := self.plane.scheduler_figures()) and seen)
        self.api.delete(marker)
        return figures


@pytest.fixture(scope="module")
def cluster(plane):
    return Cluster(plane)


def verdict(stored, refusal):
    return admitted_part(stored) if stored else settled(refusal)


def selector_orders(found):
    scheduling = found.get("scheduling", {})
    if "nodeSelector" not in scheduling:
        return [found]
    orders = itertools.permutations(scheduling["nodeSelector"].items())
    return [found | {"scheduling": scheduling | {"nodeSelector": dict(order)}} for order in orders]


def range_orders(plane, ranges):
    """The server lists them once for defaults and again to validate, each time in any order."""
    yield from itertools.permutations(ranges)
    defaults = []
    for stored in plane.api.list("LimitRange", ranges[0]["metadata"]["namespace"]) if len(ranges) > 1 else ():
        kept = ("type", "default", "defaultRequest")
        limits = [{key: item[key] for key in kept if key in item} for item in stored["spec"]["limits"] or ()]
        metadata = stored["metadata"] | {"name": f"defaults-of-{stored['metadata']['name']}"}
        defaults.append(stored | {"metadata": metadata, "spec": {"limits": limits}})
    for first, second in itertools.product(itertools.permutations(defaults), itertools.permutations(ranges)):
        yield [*first, *second]


def our_answers(plane, subject, state):
    """One for each order of LimitRanges, quotas and a class's selector keys, which the API server leaves to chance."""
    ranges, quotas = ([found for found in state if found["kind"] == kind] for kind in ("LimitRange", "ResourceQuota"))
    rest = [found for found in state if found not in ranges + quotas]
    for first in range_orders(plane, ranges):
        for second in itertools.permutations(quotas):
            for third in itertools.product(*map(selector_orders, rest)):
                yield ledger(plane, [subject], [*first, *second, *third]).workloads[0]


def compare(cluster, specs, policies, runtime_class, global_default):
    plane, api = cluster.plane, cluster.api
    namespace = plane.namespace()
    cluster.set_global_default(global_default)
    classes = list(cluster.priority_classes)
    if runtime_class:
        classes.append(api.create(runtime_class | {"metadata": {"name": namespace}}))
    policies = cluster.add_policies(policies, namespace)
    ranges = [policy for policy in policies if policy["kind"] == "LimitRange"]

    charged = {}
    for number, spec in enumerate(specs):
        # No scheduler tries to place it, but the default one still reports its figures.
        spec = (
            spec | {"schedulerName": "none"} | ({"runtimeClassName": namespace} if "runtimeClassName" in spec else {})
        )
        subject = kube_object("v1", "Pod", f"pod-{number}", namespace, spec=spec)
        state = [*classes, *ranges, *api.list("ResourceQuota", namespace)]
        stored, refusal = attempt(plane, subject)
        event("admitted" if stored else f"refused: {cause_of(refusal)}")
        answers = []
        for ours in our_answers(plane, subject, state):
            answers.append(verdict(ours.stored_pod(), ours.rejection))
            if answers[-1] == verdict(stored, refusal):
                break
        else:
            assert answers[0] == verdict(stored, refusal)
        if stored:
            charged[subject["metadata"]["name"]] = ours.to_dict()["pod"]

    if charged:
        figures = cluster.scheduler_figures()
        for name, ours in charged.items():
            for side, theirs in figures.get((namespace, name), {"requests": {}, "limits": {}}).items():
                assert {k: v for k, v in ours[side].items() if v} == pytest.approx(theirs, rel=1e-14), (name, side)
        assert our_quota_use(plane, [*policies, *api.list("Pod", namespace)], namespace) == {
            quota["metadata"]["name"]: in_thousandths(quota["status"]["used"])
            for quota in api.list("ResourceQuota", namespace)
        }
        api.delete_all("Pod", namespace)


def cause_of(refusal):
    causes = ("is invalid", "exceeded quota", "must specify", " per ", "riority", "Overhead", "conflict", "not found")
    return next(cause for cause in causes if cause in refusal)


@examples(150)
@given(
    specs=st.lists(generated.pod_specs(RUNTIME_CLASS), min_size=2, max_size=4),
    quotas=generated.up_to(3, generated.quotas),
    runtime_class=generated.runtime_classes(RUNTIME_CLASS),
    global_default=st.booleans(),
)
def test_pods_under_quotas(cluster, specs, quotas, runtime_class, global_default):
    compare(cluster, specs, quotas, runtime_class, global_default)


@examples(100)
@given(
    specs=st.lists(generated.pod_specs(RUNTIME_CLASS), min_size=2, max_size=4),
    ranges=generated.up_to(2, generated.limit_ranges, least=1),
    quotas=generated.up_to(1, generated.quotas),
    runtime_class=generated.runtime_classes(RUNTIME_CLASS),
)
def test_pods_under_limit_ranges(cluster, specs, ranges, quotas, runtime_class):
    compare(cluster, specs, ranges + quotas, runtime_class, False)


@examples(100)
@given(
    specs=st.lists(generated.pod_specs(RUNTIME_CLASS, faulty=True), min_size=3, max_size=5),
    ranges=generated.up_to(1, generated.limit_ranges),
    runtime_class=generated.one_in(8).flatmap(lambda n: st.none() if n else generated.runtime_classes(RUNTIME_CLASS)),
    global_default=st.booleans(),
)
def test_faulty_pods(cluster, specs, ranges, runtime_class, global_default):
    compare(cluster, specs, ranges, runtime_class, global_default)


@pytest.mark.parametrize("policies", [generated.limit_ranges, generated.quotas], ids=["LimitRange", "ResourceQuota"])
@examples(300)
@given(data=st.data())
def test_a_policy_is_invalid_when_the_server_says_so(plane, policies, data):
    policy = data.draw(policies(faulty=data.draw(st.booleans())))
    # We take this scope as valid in every release, though it came with 1.33.
    assume(plane.version >= "1.33" or "VolumeAttributesClass" not in str(policy))
    refusal = attempt(plane, policy, dryRun="All")[1]
    event("refused" if refusal else "stored")
    findings = [found for found in ledger(plane, [policy], []).findings if found["rule"] == "invalid-policy"]
    assert bool(findings) == bool(refusal), refusal or findings
