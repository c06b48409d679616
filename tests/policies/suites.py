"""Runs the test cases of kyverno/policies and of gatekeeper-library through podledger, and counts the outcomes.

    python -m tests.policies.suites CHECKOUT_OF_KYVERNO_POLICIES CHECKOUT_OF_GATEKEEPER_LIBRARY

It needs `kyverno` and `opa` on PATH. It takes the policies that name resources, replicas or placement.
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path

import yaml

from podledger.model.quantity import parse
from podledger.model.source import descend
from podledger.model.traits import TRAITS
from tests.support import kube_object, run

ABOUT_US = re.compile(
    r"\b(limits|requests|replicas)\b|nodeSelector|[aA]ffinity|tolerations|topologySpread|priorityClass|runtimeClass"
    r"|nodeName|ResourceQuota|LimitRange|PodDisruptionBudget|sizeLimit|HorizontalPodAutoscaler|\.resources\b"
)
GATEKEEPER_FOLDERS = """containerlimits containerrequests containerresourceratios containerresources
    ephemeralstoragelimit horizontalpodautoscaler poddisruptionbudget replicalimits storageclass""".split()  # noqa: SIM905
JUDGED = {*TRAITS, "Namespace", "PodDisruptionBudget", "HorizontalPodAutoscaler", "PersistentVolumeClaim"}
PLACEMENT = ("nodeSelector", "affinity", "topologySpreadConstraints", "priorityClassName", "runtimeClassName")


def load(folder, *names):
    return [item for name in names if name for item in yaml.safe_load_all((folder / name).read_text()) if item]


def ask(command, subject, state, is_whole_cluster=False):
    """A suite's inventory is all that there is. Only a cluster's listing can say that it has no StorageClass."""
    header = {"formatVersion": 1, "complete": ["StorageClass"] if is_whole_cluster else []}
    listing = {
        "apiVersion": "v1",
        "kind": "List",
        "podledger": header,
        "items": [kube_object("v1", "ConfigMap", "any")],
    }
    result = run(command, subject, "--state", state, "--state", "-", "-o", "json", stdin=json.dumps(listing))
    return json.loads(result.out) if result.out else {"error": result.err}


def outcome_of(answer, item, is_expected_to_fail, objects_to):
    """`objects_to` picks the policy's own findings by their message."""
    if "error" in answer:
        return f"not read: {answer['error'].strip()[:200]}"

    def is_about_item(entry):
        about = entry["object"] or {}
        namespace = item["metadata"].get("namespace", about.get("namespace"))
        return (about.get("kind"), about.get("namespace"), about.get("name")) == (
            item["kind"],
            namespace,
            item["metadata"]["name"],
        )

    said = [one["message"] for one in answer["findings"] if is_about_item(one) and objects_to(one["message"])]
    doubts = [one["message"] for one in answer["assumptions"] if is_about_item(one) and one["id"] == "policy-undecided"]
    if doubts and not said:
        return f"undecided: {doubts[0]}"
    return "as expected" if bool(said) == is_expected_to_fail else f"differs: {said or 'no finding'}"


def gatekeeper_cases(checkout):
    for name in GATEKEEPER_FOLDERS:
        folder = checkout / "library/general" / name
        for test in load(folder, "suite.yaml")[0]["tests"]:
            for case in test["cases"]:
                (item,) = load(folder, case["object"])
                state = load(folder, test["template"], test["constraint"], *case.get("inventory", ()))
                if item["kind"] == "AdmissionReview":
                    item = item["request"]["object"]
                    state.append(item | {"metadata": item["metadata"] | {"uid": "stored"}})
                fails = any(assertion["violations"] not in (False, 0) for assertion in case["assertions"])
                answer = ask("check", [item], state, is_whole_cluster="storageclass" in name)
                yield f"{name} {case['name']}", outcome_of(answer, item, fails, lambda text: "(policy at" in text)


def kyverno_cases(checkout):
    for file in sorted(checkout.rglob("kyverno-test.yaml")):
        folder, test = file.parent, load(file.parent, file.name)[0]
        files = [folder / name for name in test["policies"]]
        if not ABOUT_US.search("".join(file.read_text() for file in files if file.is_file())):
            continue
        policies = load(folder, *test["policies"])
        # An audit is evaluated only in part, and a suite does not care what a failure leads to.
        state = [*map(enforcing, policies), *surroundings(folder, test, policies)]
        items = load(folder, *test["resources"])
        checked = ask("check", items, state)
        for result in test.get("results", ()):
            for name in result.get("resources", ()):
                item = find(items, result.get("kind"), name)
                if item["kind"] not in JUDGED or (result.get("generatedResource") and item["kind"] != "Namespace"):
                    outcome = f"not judged: {item['kind']}"
                elif patched := result.get("patchedResources") or result.get("patchedResource"):
                    outcome = of_mutation(item, find(load(folder, patched), item["kind"], name), state, checked)
                elif generated := result.get("generatedResource"):
                    outcome = of_generation(item, load(folder, generated)[0], state)
                else:
                    rule = re.escape(result.get("rule", "")).removeprefix(r"autogen\-").removeprefix(r"cronjob\-")
                    words = re.compile(rf"{result['policy']}(: \S*{rule[:40]}| failed)")
                    outcome = outcome_of(checked, item, result["result"] == "fail", words.search)
                yield f"{folder.parent.relative_to(checkout)} {name}", outcome


def enforcing(policy):
    text = re.sub(r'("(validationF|f)ailureAction": )"[Aa]udit"', r'\1"Enforce"', json.dumps(policy))
    policy = json.loads(text)
    if "rules" in policy["spec"]:
        policy["spec"]["validationFailureAction"] = "Enforce"
    elif policy["kind"].endswith("ValidatingPolicy"):
        policy["spec"]["validationActions"] = ["Deny"]
    return policy


def surroundings(folder, test, policies):
    """The Namespaces and the ConfigMaps for which the suite has stand-ins. A suite passes over no namespace."""
    yield kube_object("v1", "ConfigMap", "kyverno", data={"resourceFilters": ""})
    for context in load(folder, test.get("context")):
        yield from context["spec"].get("resources", ())
    for values in load(folder, test.get("variables")):
        for namespace in values.get("namespaceSelector", ()):
            yield kube_object("v1", "Namespace", namespace["name"], labels=namespace.get("labels"))
        yield from ({"apiVersion": "v1", "kind": "Namespace"} | one for one in values.get("namespaces", ()))
        stand_ins = {}
        for policy in values.get("policies", ()):
            for holder in (*policy.get("rules", ()), *policy.get("resources", ())):
                stand_ins |= holder.get("values", {})
        for rule in (rule for policy in policies for rule in policy["spec"].get("rules", ())):
            for entry in (entry for entry in rule.get("context", ()) if "configMap" in entry):
                prefix, named = f"{entry['name']}.data.", entry["configMap"]
                data = {key.removeprefix(prefix): text for key, text in stand_ins.items() if key.startswith(prefix)}
                yield kube_object("v1", "ConfigMap", named["name"], named.get("namespace"), data=data)


def find(items, kind, name):
    namespace, _, name = name.rpartition("/")
    named = [item for item in items if item["metadata"]["name"] == name and kind in (None, item["kind"])]
    return next((item for item in named if item["metadata"].get("namespace", "default") == namespace), named[0])


def of_mutation(item, patched, state, checked):
    """The Pods of the object under the policy must be those of the patched object under none."""
    outcome = outcome_of(checked, item, False, lambda text: False)
    if outcome != "as expected":
        return outcome
    unrelated = [kube_object("v1", "ConfigMap", "unrelated")]
    got, wanted = gist(ask("admit", [item], state)), gist(ask("admit", [patched], unrelated))
    return "as expected" if got == wanted else f"differs: want {wanted}, got {got}"


def gist(answer):
    spec = descend(answer, ("items", 0, "spec"))
    if spec is None:
        return "refused"
    sizes = {one["name"]: one["resources"] for one in (*spec["containers"], *spec.get("initContainers", ()))}
    return sizes, sorted(map(str, spec["tolerations"])), [spec.get(name) for name in PLACEMENT]


def of_generation(namespace, generated, state):
    """A Pod in the namespace must fare as it does under the object that the suite expects."""
    name = namespace["metadata"]["name"]
    pod = kube_object("v1", "Pod", "probe", name, spec={"containers": [{"name": "app", "image": "example.invalid/a"}]})
    if generated["kind"] == "LimitRange":
        got, wanted = gist(ask("admit", [namespace, pod], state)), gist(ask("admit", [namespace, pod], [generated]))
    else:
        quotas = descend(ask("quota", [namespace, pod], state), ("namespaces", 0, "quotas")) or ()
        got = {key: amount for quota in quotas for key, amount in quota["hard"].items()}
        wanted = {key: parse(amount) / 1000 for key, amount in generated["spec"]["hard"].items()}
    return "as expected" if got == wanted else f"differs: want {wanted}, got {got}"


if __name__ == "__main__":
    for title, cases in (
        ("gatekeeper-library", gatekeeper_cases(Path(sys.argv[2]))),
        ("kyverno/policies", kyverno_cases(Path(sys.argv[1]))),
    ):
        counts = Counter()
        for case, outcome in cases:
            counts[outcome.partition(":")[0]] += 1
            if outcome != "as expected":
                print(f"{case}: {outcome}", flush=True)
        print(f"{title}: {counts.total()} cases, {dict(counts)}", flush=True)
