"""Generated Pods and policies, as plain objects. Most are valid, so that the later steps of admission are reached."""

from functools import cache

from hypothesis import strategies as st

from podledger.model.quantity import parse
from tests.support import container, limit_range, resource_quota, runtime_class

GPU, PAGES, SCRATCH = "example.com/gpu", "hugepages-2Mi", "ephemeral-storage"
_BYTES = [
    "0",
    "1",
    "1500m",
    "16Mi",
    "65536Ki",
    "0.1Gi",
    "0.3333Gi",
    "123Mi",
    "129e6",
    "200M",
    "512Mi",
    "1G",
    "1Gi",
    "1.5Gi",
    "4Gi",
]
AMOUNTS = {
    "cpu": ["0", "100u", "0.0333", "10m", 0.05, "100m", ".25", "333m", "500m", 1, "1.5", "2000m", "4"],
    "memory": _BYTES,
    SCRATCH: _BYTES,
    PAGES: ["0", "2Mi", "4194304", "64Mi"],
    "hugepages-1Gi": ["1Gi", "2Gi"],
    GPU: ["0", 1, "2", "3000m"],
    "kubernetes.io/batteries": ["500m", "1", "2"],
}
FAULTY_NAMES = ["gpu", "storage", "pods", "Memory", "requests.cpu", "requests.example.com/gpu", "hugepages-big"]
FAULTY_NAMES += ["a/b/c", "Example.com/gpu", "example.com/", "my gpu", "/gpu", "example.com/" + "g" * 64]
PRIORITIES = ["high", "low", "ordinary", "system-cluster-critical"]
POD_SCOPES = ["Terminating", "NotTerminating", "BestEffort", "NotBestEffort", "CrossNamespacePodAffinity"]
SCOPED_KEYS = ["pods", "count/pods", "cpu", "memory", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory"]
SCOPED_KEYS += [f"requests.{GPU}", f"limits.{GPU}", GPU, "requests.kubernetes.io/batteries"]
QUOTA_KEYS = [*SCOPED_KEYS, SCRATCH, f"requests.{SCRATCH}", f"limits.{SCRATCH}", PAGES, f"requests.{PAGES}"]


@cache
def one_in(odds):
    """Sampled, because Hypothesis favours the ends of a range of integers."""
    return st.sampled_from([False] * (odds - 1) + [True])


def some_of(choices, least=0, most=None):
    return st.lists(st.sampled_from(choices), min_size=least, max_size=most, unique=True)


@cache
def ascending(name, count):
    amounts = st.lists(st.sampled_from(AMOUNTS[name]), min_size=count, max_size=count)
    return amounts.map(lambda drawn: sorted(drawn, key=parse))


@st.composite
def resources(draw, faulty=False, rare=tuple(AMOUNTS)[2:]):
    """`faulty` lets in what validation refuses."""
    block = {"requests": {}, "limits": {}}
    names = [name for name in ("cpu", "memory") if not draw(one_in(5))]
    if names or faulty:
        names += [name for name in rare if draw(one_in(8))]
    for name in names:
        request, limit = draw(ascending(name, 2))
        shapes = [{"limits": limit}, {"requests": limit, "limits": limit}]
        if name in ("cpu", "memory", SCRATCH, "kubernetes.io/batteries") or faulty:
            shapes += [{"requests": request}, {"requests": request, "limits": limit}]
        if faulty and draw(one_in(4)):
            shapes = [{"requests": limit, "limits": request}, {"limits": "-1"}, {"limits": "1500m"}, {"limits": None}]
        for side, amount in draw(st.sampled_from(shapes)).items():
            block[side][name] = amount
    if faulty and draw(one_in(4)):
        side, name = draw(st.sampled_from(list(block))), draw(st.sampled_from(FAULTY_NAMES))
        block[side][name] = draw(st.sampled_from(["1", "500m"]))
    return {side: amounts for side, amounts in block.items() if amounts}


@st.composite
def pod_level(draw, faulty=False):
    if draw(one_in(3)):
        return draw(resources(faulty, tuple(AMOUNTS)[2:] if faulty else (PAGES,)))
    roomy = {"cpu": ["8", "20500m"], "memory": ["16Gi", "30G"], PAGES: ["512Mi"]}
    block = {}
    for side in draw(some_of(["requests", "limits"])):
        names = draw(some_of(["cpu", "memory"], 1)) + [PAGES] * draw(one_in(4))
        block[side] = {name: draw(st.sampled_from(roomy[name])) for name in names}
    return block


@st.composite
def sized_specs(draw, faulty=False):
    """Only what decides the charge."""

    def containers(prefix, least, most):
        count = draw(st.integers(least, most))
        return [container(f"{prefix}-{n}", **draw(resources(faulty and draw(st.booleans())))) for n in range(count)]

    spec = {"containers": containers("app", 1, 3), "initContainers": containers("init", 0, 3)}
    for init in spec["initContainers"]:
        if draw(st.booleans()):
            init["restartPolicy"] = "Always"
    if draw(one_in(4)):
        spec["resources"] = draw(pod_level(faulty))
    return spec


TOLERATIONS = [
    {"operator": "Exists"},
    {"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 600},
    {"key": "pool", "operator": "Exists"},
    {"key": "pool", "value": "a"},
    {"key": "pool", "operator": "Equal", "value": "a"},
    {"key": "pool", "operator": "Equal", "value": "a", "effect": "NoSchedule"},
    {"key": "pool", "operator": "Equal", "value": "b", "effect": "NoExecute", "tolerationSeconds": 5},
    {"key": "node.kubernetes.io/not-ready", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 30},
    {"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoSchedule"},
]
tolerations = st.lists(st.sampled_from(TOLERATIONS), max_size=3, unique_by=str)
node_selectors = st.dictionaries(st.sampled_from(["pool", "disk"]), st.sampled_from(["a", "b"]))
overheads = st.sampled_from([{"cpu": "250m", "memory": "120Mi"}, {"memory": "160M"}, {"cpu": "0", SCRATCH: "1Gi"}])


@st.composite
def affinities(draw):
    reach = draw(st.sampled_from([{}, {"namespaces": ["other"]}, {"namespaceSelector": {}}, {"namespaces": []}]))
    term = {"topologyKey": "zone", "labelSelector": {}, **reach}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": [term]}
    preferred = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "podAffinityTerm": term}]}
    return {draw(st.sampled_from(["podAffinity", "podAntiAffinity"])): draw(st.sampled_from([required, preferred]))}


@st.composite
def pod_specs(draw, runtime_class_name, faulty=False):
    spec = draw(sized_specs(faulty))
    optional = {
        "runtimeClassName": (2, st.just(runtime_class_name)),
        "priorityClassName": (2, st.sampled_from(PRIORITIES * 3 + ["absent"] * faulty)),
        "activeDeadlineSeconds": (3, st.just(60)),
        "tolerations": (3, tolerations),
        "nodeSelector": (6, node_selectors),
        "affinity": (4, affinities()),
    }
    if faulty:
        optional |= {
            "overhead": (6, overheads),
            "priority": (20, st.sampled_from([0, 1000])),
            "preemptionPolicy": (20, st.sampled_from(["Never", "PreemptLowerPriority"])),
            "os": (8, st.sampled_from([{"name": "linux"}, {"name": "windows"}])),
        }
    spec |= {field: draw(values) for field, (odds, values) in optional.items() if draw(one_in(odds))}
    everyone = spec["containers"] + spec["initContainers"]
    if draw(one_in(5)):
        spec["hostNetwork"] = draw(st.booleans())
        for port, each in enumerate(everyone, 8000):
            each["ports"] = [{"containerPort": port}]
    if faulty and draw(one_in(8)):
        everyone[-1]["name"] = draw(st.sampled_from(["app-0", "init-0", ""]))
    return spec


@st.composite
def runtime_classes(draw, name):
    scheduling = {"nodeSelector": draw(node_selectors), "tolerations": draw(tolerations)}
    fields = {"scheduling": scheduling} if draw(st.booleans()) else {}
    return runtime_class(name, None if draw(one_in(4)) else draw(overheads), **fields)


@st.composite
def limit_range_items(draw, kind, faulty):
    item = {"type": kind}
    rare = [name for name in (SCRATCH, GPU, PAGES) if draw(one_in(8))]
    for name in draw(some_of(["cpu", "memory"])) + rare:
        ladder = dict(zip(("min", "defaultRequest", "default", "max"), draw(ascending(name, 4)), strict=True))
        if name in (GPU, PAGES) and not faulty:
            ladder["defaultRequest"] = ladder["default"] = ladder["max"]
        if faulty and draw(one_in(3)):
            ladder = dict(zip(ladder, draw(st.permutations(list(ladder.values()))), strict=True))
        odds = {"min": 4, "max": 4} | ({"default": 2, "defaultRequest": 2} if kind == "Container" or faulty else {})
        for field in odds:
            if draw(one_in(odds[field])):
                item.setdefault(field, {})[name] = ladder[field]
        if draw(one_in(3 if faulty else 10)):
            ratios = ["1", "1.5", "3", "10"] + ["500m", "0"] * faulty
            item.setdefault("maxLimitRequestRatio", {})[name] = draw(st.sampled_from(ratios))
    if faulty and draw(one_in(3)):
        field = draw(st.sampled_from(["min", "max", "default", "defaultRequest", "maxLimitRequestRatio"]))
        item.setdefault(field, {})[draw(st.sampled_from([*FAULTY_NAMES, "cpu"]))] = draw(st.sampled_from(["1", "-1"]))
    return item


@st.composite
def limit_ranges(draw, name="limits", faulty=False):
    kinds = ["Container"] + ["Pod"] * draw(one_in(3))
    if faulty and draw(one_in(3)):
        odd = ["Container", "PersistentVolumeClaim", "container", "", "example.com/Image", "a/b/c"]
        kinds = [*kinds[draw(st.integers(0, 1)) :], draw(st.sampled_from(odd))]
    return limit_range(*(draw(limit_range_items(kind, faulty)) for kind in draw(st.permutations(kinds))), name=name)


@st.composite
def scope_requirements(draw, faulty):
    names = [*POD_SCOPES, "PriorityClass", "VolumeAttributesClass", "Unknown"] if faulty else ["PriorityClass"]
    operator = draw(st.sampled_from(["In", "NotIn", "Exists", "DoesNotExist"] + ["Equals"] * faulty))
    listed = operator.endswith("In") != (faulty and draw(one_in(4)))
    values = draw(some_of(PRIORITIES, 1, 2)) if listed else []
    return {"scopeName": draw(st.sampled_from(names)), "operator": operator, "values": values}


def _hard_amounts(key):
    if key.endswith(("memory", "storage", "Mi")):
        return ["0", "128Mi", "1G", "4Gi", "20Gi", "100Gi", "1Ti"]
    return ["0", "1500m", "4", "10", "100", "1000"] if key.endswith("cpu") else ["0", "1", "2", "10", "1000"]


@st.composite
def quotas(draw, name="budget", faulty=False):
    scopes = [] if draw(st.booleans()) else draw(some_of(POD_SCOPES + ["PriorityClass", "Unknown"] * faulty, 1, 2))
    if not faulty and len({scope.removeprefix("Not") for scope in scopes}) < len(scopes):
        scopes.pop()
    selected = draw(st.lists(scope_requirements(faulty), min_size=1, max_size=2)) if draw(one_in(3)) else []
    keys = ["pods", "count/pods"] if "BestEffort" in scopes else SCOPED_KEYS if scopes or selected else QUOTA_KEYS
    if faulty and draw(st.booleans()):
        keys = [*QUOTA_KEYS, *FAULTY_NAMES, "requests.storage", "services.nodeports", "secrets", f"limits.{PAGES}"]
    hard = {key: draw(st.sampled_from(_hard_amounts(key))) for key in draw(some_of(keys, 1, 4))}
    if faulty and draw(one_in(3)):
        hard[draw(st.sampled_from(list(hard)))] = draw(st.sampled_from(["-1", "1500m"]))
    if scopes and draw(one_in(3)):
        selected, scopes = selected + [{"scopeName": scope, "operator": "Exists"} for scope in scopes], []
    fields = {"scopes": scopes} | ({"scopeSelector": {"matchExpressions": selected}} if selected else {})
    return resource_quota(hard, name, **fields)


def up_to(count, policies, least=0):
    """Several policies of one kind, each with a name of its own."""
    return st.integers(least, count).flatmap(lambda n: st.tuples(*(policies(f"policy-{i}") for i in range(n))))


@st.composite
def quantity_texts(draw, signs=("", "", "+")):
    """Every spelling of a quantity below 2^63."""
    suffixes = ["n", "u", "m", "", "k", "M", "G", "T", "Ki", "Mi", "Gi", "Ti", "e0", "e3", "E4", "e+2", "e-3", "E-7"]
    digits = st.text("0123456789", min_size=1, max_size=6) | st.sampled_from(["1000", "1024", "2048", "512", "1"])
    fraction = st.sampled_from(["", "", ".", ".5", ".500", ".25"]) | st.text("0159", max_size=12).map(".{}".format)
    return draw(st.sampled_from(signs)) + draw(digits) + draw(fraction) + draw(st.sampled_from(suffixes))
