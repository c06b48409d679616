import pytest
from hypothesis import given
from hypothesis import strategies as st

from podledger.kube.oom import oom_score_adjs
from podledger.kube.releases import features
from podledger.model.pod import Container, PodSpec, Resources
from podledger.model.quantity import GI, Milli
from tests.cgroups.reading import app, cgroups
from tests.support import case, container, node, pod, run, sidecar

NODE = ("--node-memory", "16Gi")


def scores(*args):
    return {name: files["oom_score_adj"] for name, files in cgroups(*args)["containers"].items()}


@pytest.mark.parametrize(("memory", "score"), [("1Gi", "938"), ("128Mi", "993"), (None, "999"), ("16Gi", "3")])
def test_burstable(memory, score):
    assert app(pod(requests={"cpu": "1"} | ({"memory": memory} if memory else {})), *NODE)["oom_score_adj"] == score


def test_guaranteed_and_best_effort_need_no_node():
    assert scores(pod(limits={"cpu": "1", "memory": "1Gi"})) == {"app": "-997"}
    assert scores(pod()) == {"app": "1000"}


@pytest.mark.parametrize(("name", "score"), [("system-node-critical", "-997"), ("system-cluster-critical", "938")])
def test_only_node_critical_is_protected(name, score):
    assert scores(pod(requests={"memory": "1Gi"}, priorityClassName=name), *NODE) == {"app": score}


def test_report_40_the_smallest_container_is_the_first_victim():
    assert scores(case(40)) == {"app": "500", "helper": "997"}
    assert "the kernel picks helper first" in cgroups(case(40))["effects"][-1]


@pytest.mark.parametrize(("version", "score"), [("1.31", "997"), ("1.32", "938")])
def test_a_sidecar_follows_the_smallest_app_container(version, score):
    apps = [container("app", {"memory": "8Gi"}), container("small", {"memory": "1Gi"})]
    subject = pod(containers=apps, initContainers=[sidecar(requests={"memory": "64Mi"})])
    assert scores(subject, *NODE, "--kube-version", version)["proxy"] == score


def test_an_unclaimed_pod_level_request_is_shared_out():
    subject = pod(
        containers=[container("app", {"memory": "2Gi"}), container("b")], resources={"requests": {"memory": "6Gi"}}
    )
    assert scores(subject, *NODE) == {"app": "750", "b": "875"}


def test_with_no_node_memory_it_says_that_it_is_needed():
    found = cgroups(pod(requests={"memory": "1Gi"}))
    assert found["containers"]["app"]["oom_score_adj"] is None
    assert "needs the node's memory: pass --node-memory" in found["effects"][-1]


def test_which_node_counts():
    small, large, asked = node("small", memory="8Gi"), node("large", memory="16Gi"), {"memory": "1Gi"}
    large["status"]["allocatable"]["memory"] = "10Gi"
    assert scores([small, large, pod(requests=asked, nodeName="large", phase="Running")]) == {"app": "938"}
    assert scores([small, large, pod(requests=asked, nodeName="large")], "--node-memory", "4Gi") == {"app": "750"}
    assert scores([small, node("same", memory="8Gi"), pod(requests=asked)]) == {"app": "875"}
    assert scores([small, large, pod(requests=asked)]) == {"app": None}
    assert scores([small, pod(requests=asked, nodeName="absent")]) == {"app": None}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("16", "write 16Gi"),
        ("16384", "write 16384Mi"),
        ("512Ki", "524288 bytes"),
        ("0", "above zero"),
        ("16GB", "write 16Gi"),
    ],
)
def test_a_bad_node_memory(text, said):
    result = run("explain", pod(), "--node-memory", text)
    assert (result.code, result.out) == (2, "")
    assert "--node-memory" in result.err and said in result.err


@given(st.integers(0, 64 * GI), st.integers(0, GI), st.integers(GI, 32 * GI))
def test_a_burstable_score_lies_between_the_other_classes_and_falls_as_the_request_grows(request, more, capacity):
    def score(milli):
        own = Container("app", Resources({"memory": Milli(milli)}))
        return oom_score_adjs(PodSpec(containers=(own,)), "Burstable", capacity, features())[0]

    assert 3 <= score(request + more) <= score(request) <= 999
