"""podledger.toml, the command line and the library are three spellings of one question."""

import json
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import podledger
from tests.support import container, kube_object, node, pod_spec, report, resource_quota, run, workload

SANDBOXED = pod_spec(containers=[container()], resources={"limits": {"cpu": "2"}})
OLD = [workload("web", pod_spec({"cpu": "500m"}), replicas=2)]
NEW = [
    workload("web", pod_spec({"cpu": "1"}), replicas=2),
    workload("agent", pod_spec({"cpu": "100m", "memory": "1.3Gi"}), kind="DaemonSet"),
    workload("whole", SANDBOXED, namespace="other"),
]
STATES = {
    "tight.json": [node("n1", "4"), node("n2", "4"), resource_quota({"requests.cpu": "1"})],
    "small.json": [node("n1", "2")],
}
KEYS = st.fixed_dictionaries(
    {"state": st.sampled_from([["tight.json"], ["small.json"]])},
    optional={
        "kube-version": st.sampled_from(["1.33", "1.34"]),
        "platform": st.sampled_from(["upstream", "eks", "gke"]),
        "namespace": st.just("shop"),
        "node-count": st.integers(0, 3),
        "feature-gates": st.just({"PodLevelResources": False}),
        "fail-on": st.sampled_from(["error", "warning", "never"]),
        "ignore": st.sampled_from([["rollout-stalls"], ["quota-exceeded", "fractional-bytes"]]),
        "strict": st.booleans(),
    },
)
ONLY_FOR = {"fail-on": {"check", "diff"}, "ignore": {"check", "diff", "fit", "drain"}}
ONLY_FOR["strict"] = ONLY_FOR["ignore"]
LIBRARY = {"show": "charge"} | {name: name for name in ("check", "quota", "diff", "nodes", "fit", "drain", "plan")}


def write(folder, name, objects):
    (folder / name).write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))


def as_toml(keys):
    def value(given):
        if isinstance(given, dict):
            return "{ " + ", ".join(f"{key} = {json.dumps(on)}" for key, on in given.items()) + " }"
        return json.dumps(given)

    return "".join(f"{key} = {value(given)}\n" for key, given in keys.items())


def as_flags(keys, command):
    flags = []
    for key, value in keys.items():
        if command not in ONLY_FOR.get(key, {command}) or (key, command) == ("node-count", "plan"):
            continue
        if key == "strict":
            flags.append("--strict" if value else "--no-strict")
        elif key == "feature-gates":
            flags += [f"--feature-gates={gate}={on}" for gate, on in value.items()]
        else:
            flags += [f"--{key}={word}" for word in (value if isinstance(value, list) else [value])]
    return [*flags, "-A"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, objects in {"old.json": OLD, "new.json": NEW, **STATES}.items():
        write(tmp_path, name, objects)
    return tmp_path


@pytest.mark.parametrize("command", [*LIBRARY, "explain", "admit", "pressure"])
@settings(max_examples=6)
@given(keys=KEYS)
def test_the_file_the_options_and_the_library_give_one_answer(folder, command, keys):
    if command == "plan":
        keys.pop("node-count", None)
    sources = ["old.json", "new.json"] if command == "diff" else ["new.json"]
    (folder / "podledger.toml").write_text(as_toml(keys))
    (folder / "other.toml").write_text(as_toml(keys))
    from_file = run(command, *sources, "-o", "json")
    assert from_file.code in (0, 1), from_file.err
    if command in LIBRARY:
        result = getattr(podledger, LIBRARY[command])(*sources)
        assert result.to_dict() == json.loads(from_file.out)
        assert getattr(result, "failed", False) == bool(from_file.code)
    (folder / "podledger.toml").unlink()
    assert run(command, *sources, "-o", "json", *as_flags(keys, command))[:2] == from_file[:2]
    assert run(command, *sources, "-o", "json", "--config", "other.toml")[:2] == from_file[:2]


def test_diff_sees_the_state_of_the_file(folder):
    (folder / "podledger.toml").write_text('state = ["tight.json"]')
    # Both old Pods fill the quota of 1 core, and 25% of 2 replicas lets none go first.
    change = next(each for each in report("diff", "old.json", "new.json")["changes"] if each["name"] == "web")
    assert change["rollout"]["verdict"] == "stalls"


def test_the_namespace_of_the_file_hides_nothing(folder):
    (folder / "podledger.toml").write_text('namespace = "shop"')
    assert {each["namespace"] for each in report("show", "new.json")["workloads"]} == {"shop", "other"}


def test_a_target_that_names_no_platform_leaves_it_to_the_file(folder):
    (folder / "podledger.toml").write_text('platform = "eks"')
    targets = [podledger.Target(kube_version="1.33"), podledger.Target(platform="upstream")]
    platforms = [podledger.check("new.json", target=target).to_dict()["target"]["platform"] for target in targets]
    assert platforms == ["eks", "upstream"]
    assert report("allocatable", "--cpu=4", "--memory=8Gi", "--eni-pods=58")["target"]["platform"] == "eks"


@pytest.mark.parametrize("flags", [("-n", "shpo"), ("-l", "app=wbe")])
def test_a_filter_that_selects_nothing_does_not_pass_the_gate(flags):
    objects = [workload(namespace="shop"), kube_object("v1", "ConfigMap", "settings")]
    result = run("check", objects, *flags)
    assert (result.code, "selects nothing" in result.err) == (2, True)
    assert run("check", objects, "-n", "shop", "-l", "app=web").code == 0


def test_a_change_to_the_settings_is_part_of_the_change(folder):
    write(folder, "new.json", OLD)
    write(folder, "none.json", [resource_quota({"pods": 1})])
    (folder / "podledger.toml").write_text('state = ["tight.json"]\nignore = ["rollout-stalls"]')
    for words in ("init -q", "add .", "-c user.name=a -c user.email=a@example.invalid commit -qm a"):
        subprocess.run(["git", *words.split()], check=True)
    assert run("check", "new.json", "--base", "HEAD").code == 0
    (folder / "podledger.toml").write_text('state = ["none.json"]\nignore = ["rollout-stalls"]')
    assert [each["rule"] for each in report("check", "new.json", "--base", "HEAD")["findings"]] == ["quota-exceeded"]
    (folder / "podledger.toml").write_text('state = ["tight.json"]')
    assert [each["rule"] for each in report("check", "new.json", "--base", "HEAD")["findings"]] == ["rollout-stalls"]
