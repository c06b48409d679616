"""Users' text starts no CI log command, and the credentials in a URL reach no output."""

import json
import re

import pytest
import yaml

import podledger
from podledger.model.credentials import without_credentials
from tests.support import container, kube_object, pod, run

COMMAND = re.compile(r"^\s*::|##[a-z]*\[", re.MULTILINE)
NAME = "a\n::error::one ##[error]two ##vso[task.complete]"
LONG = [container(f"{'x' * length} ::error::wrapped", {"memory": "100m"}) for length in range(40, 80, 4)]
NAMED = pod(NAME, namespace="::warning::three", containers=LONG)


@pytest.mark.parametrize("output", ["table", "wide", "json", "yaml", "csv", "markdown"])
@pytest.mark.parametrize("command", ["show", "explain", "check"])
def test_a_name_starts_no_log_command(command, output):
    result = run(command, NAMED, "-o", output)
    assert "one" in result.out and not COMMAND.search(result.out + result.err)


@pytest.mark.parametrize(("output", "load"), [("json", json.loads), ("yaml", yaml.safe_load)])
def test_a_format_for_programs_still_has_the_very_name(output, load):
    assert load(run("show", NAMED, "-o", output).out)["workloads"][0]["name"] == NAME


def test_an_error_starts_no_log_command():
    result = run("show", pod(containers=[container(requests={"a\n::error::key": "1\n ::error::value"})]))
    assert (result.code, "error::value" in result.err, COMMAND.search(result.err)) == (2, True, None)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("https://ci:made-up@git.test/repo.git//base?ref=main", "https://***@git.test/repo.git//base?ref=main"),
        ("https://made-up@git.test/repo", "https://***@git.test/repo"),
        ("oci://ci:made@up@registry.test/chart@sha256:1", "oci://***@registry.test/chart@sha256:1"),
        ("https://ci:made/up@git.test/repo", "https://***@git.test/repo"),
        ("from 'http://a.test:80/x?token=made-up&ref=v1': no", "from 'http://a.test:80/x?token=***&ref=v1': no"),
        ("fetch http://127.0.0.1/x?sig=made.up==; add --fetch", "fetch http://127.0.0.1/x?sig=***; add --fetch"),
        ("git.example.com/org/repo?made-up", "git.example.com/org/repo?***"),
        ("ssh://git@git.test/repo", None),
        ("http://a.test:8080/module/@v/list", None),
        ("did you mean web? known: web, me@a.test", None),
    ],
)
def test_credentials_are_taken_out_of_a_url(text, shown):
    assert without_credentials(text) == (shown or text)


@pytest.mark.parametrize("output", ["table", "json", "csv", "markdown", "html", "github", "sarif"])
def test_a_remote_base_is_named_without_its_credentials(tmp_path, output):
    (tmp_path / "app.yaml").write_text(json.dumps(pod()))
    (tmp_path / "remote").mkdir()
    bases = ["https://ci:madeup@git.invalid/repo.git//base", "https://git.invalid/extra.yaml?token=madeup"]
    for index, base in enumerate(bases):
        (tmp_path / f"remote/{index}").mkdir()
        (tmp_path / f"remote/{index}/kustomization.yaml").write_text(json.dumps({"resources": [base]}))
    result = run("check", tmp_path, "-o", output)
    assert "git.invalid" in result.out + result.err and "madeup" not in result.out + result.err


def test_an_environment_is_not_named_after_a_token(tmp_path):
    (tmp_path / "apps").mkdir()
    (tmp_path / "apps/pod.yaml").write_text(json.dumps(pod()))
    for name in ("east", "west"):
        destination = {"server": f"https://ci:madeup@{name}.invalid?token=madeup", "namespace": "shop"}
        spec = {"destination": destination, "source": {"repoURL": "https://git.invalid/repo", "path": "apps"}}
        application = kube_object("argoproj.io/v1alpha1", "Application", name, spec=spec)
        (tmp_path / f"{name}.yaml").write_text(json.dumps(application))
    out = run("show", tmp_path, "-o", "json").out
    assert "west.invalid" in out and "madeup" not in out


def test_the_library_raises_no_credentials():
    with pytest.raises(podledger.InputError) as raised:
        podledger.load("https://ci:madeup@git.invalid/app.yaml?token=madeup")
    assert "git.invalid" in str(raised.value) and "madeup" not in str(raised.value)
