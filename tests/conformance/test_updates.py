"""Generated changes are applied with the real kubectl, and the server must refuse exactly those that we say it does."""

import copy
import json
import random
import subprocess

import pytest

from tests.conformance.comparison import target_of
from tests.conformance.control_plane import program
from tests.support import pod_spec, report, run, workload

CLAIM = {"metadata": {"name": "data"}, "spec": {"accessModes": ["ReadWriteOnce"]}}
CLAIM["spec"]["resources"] = {"requests": {"storage": "1Gi"}}
APP = ("template", "spec", "containers", 0)
CLAIM_SPEC = ("volumeClaimTemplates", 0, "spec")
OF_TEMPLATE = [
    ((*APP, "image"), "example.invalid/app:2"),
    ((*APP, "imagePullPolicy"), "IfNotPresent"),
    ((*APP, "resources", "requests", "cpu"), "0.1"),
    ((*APP, "resources", "requests", "cpu"), "1"),
    ((*APP, "env"), [{"name": "A", "value": "1"}]),
    (("template", "spec", "nodeSelector"), {"pool": "a"}),
    (("template", "metadata", "annotations"), {"note": "x"}),
]
OF_SELECTOR = [
    (("selector", "matchLabels", "tier"), "front"),
    (("selector", "matchExpressions"), []),
    (("selector", "matchExpressions"), [{"key": "app", "operator": "Exists"}]),
    (("minReadySeconds",), 5),
]
EDITS = {
    "Deployment": [*OF_TEMPLATE, *OF_SELECTOR],
    "DaemonSet": [*OF_TEMPLATE, *OF_SELECTOR],
    "StatefulSet": [
        *OF_TEMPLATE[:2],
        *OF_SELECTOR,
        ((*CLAIM_SPEC, "resources", "requests", "storage"), "2Gi"),
        ((*CLAIM_SPEC, "resources", "requests", "storage"), "1024Mi"),
        ((*CLAIM_SPEC, "volumeMode"), "Filesystem"),
        ((*CLAIM_SPEC, "accessModes"), ["ReadWriteMany"]),
        ((*CLAIM_SPEC, "storageClassName"), ""),
        (("volumeClaimTemplates", 0, "metadata", "labels"), {"chart": "2"}),
        (("serviceName",), "other"),
        (("podManagementPolicy",), "OrderedReady"),
        (("podManagementPolicy",), "Parallel"),
        (("revisionHistoryLimit",), 3),
    ],
    "Job": [*OF_TEMPLATE, (("parallelism",), 2), (("completions",), 1), (("completions",), 2), (("backoffLimit",), 1)],
}


def edited(item, edits):
    item = copy.deepcopy(item)
    for path, value in edits:
        holder = item["spec"]
        for step in path[:-1]:
            holder = holder[step]
        holder[path[-1]] = copy.deepcopy(value)
    return item


def original(kind, name, namespace, **fields):
    if kind == "StatefulSet":
        fields |= {"serviceName": "web", "volumeClaimTemplates": [CLAIM]}
    item = workload(name, pod_spec({"cpu": "100m"}), kind=kind, namespace=namespace, **fields)
    item = json.loads(json.dumps(item))
    item["spec"]["template"]["metadata"]["labels"]["tier"] = "front"
    return item


def kubectl(plane, *args, items=()):
    """What it says on standard error."""
    listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": list(items)})
    command = [program("kubectl"), f"--kubeconfig={plane.kubeconfig}", f"--cache-dir={plane.folder}/cache", *args]
    environment = {"HOME": str(plane.folder)}
    return subprocess.run(command, input=listed, text=True, capture_output=True, env=environment, check=False).stderr


def apply(plane, items, *flags):
    return kubectl(plane, "apply", "--validate=false", "-f", "-", *flags, items=items)


def our_refusals(plane, items, *state, stdin=""):
    checked = report("check", items, *state, "--kube-version", target_of(plane).kube_version, stdin=stdin)
    return {each["object"]["name"]: each["message"] for each in checked["findings"] if each["rule"] == "update-refused"}


def refused_by_server(items, errors):
    return {name for item in items if f'"{(name := item["metadata"]["name"])}" is invalid' in errors}


@pytest.mark.parametrize("kind", EDITS)
def test_an_update_is_refused_when_the_server_refuses_it(plane, namespace, kind):
    chance = random.Random(kind)
    old, new = [], []
    for number, edit in enumerate(EDITS[kind] * 2):
        fields = {"suspend": number % 2 == 0} if kind == "Job" else {}
        base = original(kind, f"w{number}", namespace, **fields)
        old.append(edited(base, chance.sample(EDITS[kind], number >= len(EDITS[kind]))))
        new.append(edited(base, [edit]))
    assert apply(plane, old) == ""
    stored = plane.api.list(kind, namespace)
    errors = apply(plane, new)

    refused = refused_by_server(new, errors)
    assert 0 < len(refused) < len(new)
    ours = our_refusals(plane, new, "--state", stored)
    assert set(ours) == refused
    assert all(message.rpartition(": ")[2] in errors for message in ours.values())
    # A snapshot has less to go by, and must never refuse more.
    from_snapshot = our_refusals(plane, new, "--state", "-", stdin=run("snapshot", stored).out)
    assert set() < set(from_snapshot) <= refused


@pytest.mark.parametrize("flags", [(), ("--server-side",)], ids=["client-side", "server-side"])
def test_an_apply_keeps_what_someone_else_has_set(plane, namespace, flags):
    resources = (*APP, "resources")
    old = {name: original("Deployment", name, namespace) for name in ("over", "under", "named", "own")}
    old["own"] = edited(old["own"], [((*resources, "limits"), {"cpu": "500m"})])
    assert apply(plane, old.values(), *flags) == ""
    assert kubectl(plane, "set", "resources", "-n", namespace, "deploy", "over", "under", "--limits=cpu=500m") == ""
    assert kubectl(plane, "set", "resources", "-n", namespace, "deploy", "named", "--limits=memory=1Gi") == ""
    wanted = {
        "over": {"requests": {"cpu": "1"}},
        "under": {"requests": {"cpu": "200m"}},
        "named": {"requests": {"cpu": "1"}, "limits": {"cpu": "2"}},
        "own": {"requests": {"cpu": "1"}},
    }
    new = [edited(old[name], [(resources, block)]) for name, block in wanted.items()]
    state = plane.api.list("Deployment", namespace)
    errors = apply(plane, new, *flags)

    assert refused_by_server(new, errors) == {"over"}
    after = {each["name"]: each["pod"] for each in report("show", plane.api.list("Deployment", namespace))["workloads"]}
    for given, stdin in ((state, ""), ("-", run("snapshot", state).out)):
        assert set(our_refusals(plane, new, "--state", given, stdin=stdin)) == {"over"}
        for each in report("show", new, "--state", given, stdin=stdin)["workloads"]:
            assert each["name"] == "over" or each["pod"] == after[each["name"]]
