"""Running clusters, as a dump shows them."""

from tests.support import by_name, kube_object, node, pod, pod_spec, report, workload

WEB = {"matchLabels": {"app": "web"}}


def budget(name="web", selector=WEB, **spec):
    return kube_object("policy/v1", "PodDisruptionBudget", name, spec={"selector": selector, **spec})


def live(name, on, app="web", *, owner=None, cpu="1", ready=True, phase="Running", **spec):
    """`owner` is its controller's kind and name."""
    made = pod(name, {"cpu": cpu}, labels={"app": app}, phase=phase, **({"nodeName": on} if on else {}), **spec)
    made["status"]["conditions"] = [{"type": "Ready", "status": str(ready)}]
    if owner:
        version = {"Job": "batch/v1", "Node": "v1", "Cluster": "example.com/v1"}.get(owner[0], "apps/v1")
        reference = {"apiVersion": version, "kind": owner[0], "name": owner[1], "controller": True}
        made["metadata"]["ownerReferences"] = [reference]
    return made


def running(on, name="web", *, kind="Deployment", cpu="1", unready=(), fields=None, **spec):
    """A workload with a Pod on each of the nodes `on`. `unready` are numbers of Pods."""
    fields = ({} if kind in ("DaemonSet", "Job") else {"replicas": len(on)}) | (fields or {})
    objects = [workload(name, pod_spec({"cpu": cpu}, **spec), kind=kind, **fields)]
    owner = ("ReplicaSet", f"{name}-abc") if kind == "Deployment" else (kind, name)
    for number, where in enumerate(on):
        objects.append(live(f"{name}-{number}", where, name, owner=owner, cpu=cpu, ready=number not in unready, **spec))
        if kind == "Deployment":
            objects[-1]["metadata"]["labels"]["pod-template-hash"] = "abc"
    return objects


def nodes(**cores):
    return [node(name, str(cpu)) for name, cpu in cores.items()]


def drained(objects, *args, name="a"):
    """The entry of one node."""
    return by_name(report("drain", "--state", objects, "--name", name, *args)["nodes"])[name]


def fixes(entry):
    return [remedy["text"] for remedy in entry["remedies"]]
