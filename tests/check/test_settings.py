"""podledger.toml."""

import json

import pytest

from podledger.inputs.settings import _EXAMPLES, Settings
from tests.support import case, node, pod, report, resource_quota, run, workload

# Repositories hold files like this one, so every later release must go on reading it as it stands.
FIRST_RELEASE = """\
version = 1
fail-on = "warning"
ignore = ["idle-init", "fractional-bytes"]
state = ["cluster/quota.json"]
namespace = "shop"
node-count = 3
kube-version = "1.33"
platform = "openshift"
platform-version = "4.20"

[feature-gates]
PodLevelResources = true
"""


@pytest.fixture
def repository(tmp_path, monkeypatch):
    root = tmp_path / "repository"
    for folder in (".git", "cluster", "apps"):
        (root / folder).mkdir(parents=True)
    (root / "cluster/quota.json").write_text(json.dumps(resource_quota({"pods": 2})))
    monkeypatch.chdir(root / "apps")
    return root


def test_a_file_of_the_first_release_still_means_the_same(repository):
    (repository / "podledger.toml").write_text(FIRST_RELEASE)
    answer = report("check", workload("agent", kind="DaemonSet"))
    assert answer["target"] == {
        "kubeVersion": "1.33",
        "featureGates": {"PodLevelResources": True},
        "platform": "openshift",
        "platformVersion": "4.20",
    }
    (found,) = answer["findings"]
    assert (found["object"]["namespace"], found["message"][:24]) == ("shop", "quota admits 2 of 3 Pods")
    assert run("check", case(24)).code == 0
    assert run("check", pod(limit={})).code == 1


def test_options_outrank_the_file_and_ignored_rules_add_up(repository):
    (repository / "podledger.toml").write_text(FIRST_RELEASE)
    options = ("--kube-version", "1.34", "--platform", "upstream", "--feature-gates", "PodLevelResources=false")
    answer = report("check", workload(replicas=3), *options, "--state", node())
    assert list(answer["target"].values()) == ["1.34", {"PodLevelResources": False}, "upstream", None]
    assert answer["findings"] == []
    assert run("check", pod("web", {"memory": "1.3Gi"}), "--fail-on", "error").code == 0
    assert report("check", pod("web", {"memory": "1.3Gi"}, limit={}), "--ignore", "unknown-field")["ignored"] == 2


def test_state_in_the_file_does_not_take_the_place_of_a_pipe(repository):
    (repository / "podledger.toml").write_text('state = ["cluster/quota.json"]')
    assert run("check", stdin=json.dumps(workload(replicas=3))).code == 1
    assert run("check", stdin="").code == 2


def test_a_file_outside_the_repository_is_read_only_when_it_is_named(repository):
    outside = repository.parent / "podledger.toml"
    outside.write_text('fail-on = "never"')
    assert run("check", case(25)).code == 1
    named = run("check", case(25), "--config", "../../podledger.toml")
    assert (named.code, "Defaults are from ../../podledger.toml." in named.out) == (0, True)
    assert run("check", case(25), "--config", "absent.toml").code == 2


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ('\nfail_on = "note"', "podledger.toml:2: fail_on: unknown key\n  fix: did you mean fail-on?"),
        ('[check]\nfail-on = "note"', "podledger.toml:1: check: unknown key"),
        ("contact = true", "known: version, fail-on"),
        ('fail-on = "warn"', "did you mean warning?"),
        ('ignore = ["idle_init"]', "did you mean idle-init?"),
        ('ignore = "idle-init"', 'write it like ignore = ["idle-init"]'),
        ("kube-version = 1.30", 'write it like kube-version = "1.34"'),
        ("node-count = -1", "node-count = 3"),
        ('platform = "gkee"', "did you mean gke?"),
        ("version = 2\nnew-key = 1", "upgrade podledger"),
        ("fail-on = warning", "broken TOML"),
        ("\udcff", "broken TOML"),
        ('state = ["absent.json"]', "no such file"),
    ],
)
def test_a_bad_file_is_an_error_with_a_fix(repository, text, says):
    (repository / "podledger.toml").write_bytes(text.encode(errors="surrogateescape"))
    result = run("check", pod())
    assert (result.code, result.out) == (2, "")
    assert says in result.err


def test_every_key_is_known_by_an_example():
    assert list(_EXAMPLES) == [key for key in Settings.__struct_encode_fields__ if key != "file"]
