"""In the terminal, `fit` and `drain` lead with what needs attention, and `-o wide` has the rest."""

from tests.support import node, pod_spec, run, workload

NODES = [node(f"node-{index:02}", cpu="8") for index in range(30)]
SMALL = [workload(f"small-{index:02}", pod_spec({"cpu": "100m"}), replicas=2) for index in range(60)]
LARGE = [workload(f"large-{index:02}", pod_spec({"cpu": "9"})) for index in range(15)]
ASTRAY = workload("astray", pod_spec(nodeSelector={"pool": "none"}))


def test_when_all_fit_the_workloads_are_only_counted():
    short, wide = (run("fit", SMALL, "--state", NODES, "-o", name).out for name in ("table", "wide"))
    assert ("Each of 60 workloads fits" in short, "small-" in short, short.count("\n") < 25) == (True, False, True)
    assert (wide.count("deploy/small-"), wide.count("node-")) == (60, 30)


def test_each_reason_is_explained_once():
    short, wide = (run("fit", [*SMALL, *LARGE, ASTRAY], "--state", NODES, "-o", name).out for name in ("table", "wide"))
    assert "-o wide also lists 6 more whose Pods wait and 60 that fit." in short
    assert (short.count("Why "), "Why Deployment default/astray" in short, wide.count("Why ")) == (2, True, 16)


def test_only_nodes_whose_drain_does_harm_are_listed():
    pinned = workload("pinned", pod_spec(nodeSelector={"kubernetes.io/hostname": "node-07"}))
    short, wide = (run("drain", [pinned], "--state", NODES, "-o", name).out for name in ("table", "wide"))
    assert ("node-07" in short, "node-08" in short, "node-08" in wide) == (True, False, True)
    assert "-o wide also lists 29 that drain without harm." in short
