"""However a manifest was saved or typed: the same result as a clean one, or a message that names the cause."""

import gzip
import json
import os
import subprocess
import sys
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import MI, by_name, case, kube_object, pod, report, run, workload

CLEAN = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  template:
    spec:
      containers:
      - name: app
        resources:
          requests:
            cpu: 250m
            memory: 64Mi
"""
AS_JSON = json.dumps(
    workload(
        "web", {"containers": [{"name": "app", "resources": {"requests": {"cpu": 0.25, "memory": "64Mi"}}}]}, replicas=2
    ),
    indent=2,
)
STEADY = {"pods": 2, "requests": {"cpu": 0.5, "memory": 128 * MI}, "limits": {}}


def rules(found):
    return [(finding["rule"], finding["source"]["line"]) for finding in found["findings"]]


@pytest.mark.parametrize("text", [CLEAN, AS_JSON], ids=["yaml", "json"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"])
def test_encodings_and_line_ends(text, newline, encoding):
    assert report(stdin=text.replace("\n", newline).encode(encoding))["total"]["steady"] == STEADY


@pytest.mark.parametrize(
    "data",
    [
        f"---\n\n---\n# only a comment\n--- # another\n{CLEAN}---\n".encode(),
        f"%YAML 1.1\n---\n{CLEAN}...\n# the end\n".encode(),
        f"# caf\xe9\n{CLEAN}".encode("latin-1"),
        f"\ufeff---\n\ufeff{CLEAN}---\n\ufeff---\n".encode(),
        CLEAN.rstrip().encode(),
        CLEAN.replace("  name: web", "  name: web\n  labels:\n  annotations: null").encode(),
        CLEAN.replace("      containers:", "      initContainers:\n      tolerations: ~\n      containers:").encode(),
        CLEAN.replace("replicas: 2", "replicas: 2.0").replace("250m", '" 0.25 "').encode(),
        CLEAN.replace("name: web", "generateName: web-").encode(),
        (CLEAN + "---\n" + CLEAN).encode(),
        AS_JSON.replace("  ", "\t").encode(),
        AS_JSON.replace('"replicas": 2', '"replicas": 2,').encode(),
        f"{AS_JSON}\n---\n{CLEAN.replace('Deployment', 'ConfigMap').replace('apps/', '')}".encode(),
        f"[{AS_JSON}]".encode(),
    ],
)
def test_harmless_forms(data):
    found = report(stdin=data)
    assert found["total"]["steady"] == STEADY
    assert [finding for finding in found["findings"] if finding["severity"] != "note"] == []


def test_concatenated_json_and_typed_lists():
    bare = {key: value for key, value in pod("c").items() if key not in ("apiVersion", "kind")}
    texts = [
        pod("a"),
        {"apiVersion": "v1", "kind": "List", "items": [pod("b")]},
        {"items": [bare], "apiVersion": "v1", "kind": "PodList"},
    ]
    found = report(stdin="\n".join(map(json.dumps, texts)))
    assert [(w["name"], w["source"]["line"]) for w in found["workloads"]] == [("a", 1), ("b", 2), ("c", 3)]


def test_a_list_gives_each_item_its_line():
    found = report(case(31))
    assert found["total"]["steady"]["requests"] == {"cpu": 0.35}
    assert [w["source"]["line"] for w in found["workloads"]] == [4, 13]


def test_a_bare_equals_sign():
    assert report(case(33))["total"]["steady"] == {"pods": 1, "requests": {"cpu": 0.1}, "limits": {}}


def test_objects_with_one_generate_name_are_all_counted():
    text = CLEAN.replace("name: web", "generateName: web-")
    assert report(stdin=f"{text}---\n{text}")["total"]["steady"]["pods"] == 4


def test_a_blank_quantity_is_a_zero_that_is_present():
    assert report(stdin=CLEAN.replace(" 250m", ""))["workloads"][0]["pod"]["requests"]["cpu"] == 0


@pytest.mark.parametrize(
    ("text", "found"),
    [
        (CLEAN + "            cpu: 1\n", ("duplicate-key", 15)),
        (AS_JSON.replace('"cpu": 0.25,', '"cpu": 1, "cpu": 0.25,'), ("duplicate-key", 25)),
        (CLEAN + CLEAN.replace("web", "other"), ("missing-separator", 16)),
        (CLEAN + "...\n" + CLEAN.replace("web", "other"), ("text-after-document-end", 15)),
        (CLEAN + "---\n" + CLEAN.replace("250m", "1"), ("duplicate-object", 16)),
        (CLEAN.replace("apps/v1", "extensions/v1beta1"), ("api-version", 1)),
        (CLEAN.replace("resources", "resouces"), ("unknown-field", 11)),
        (CLEAN.replace("requests", "request"), ("unknown-field", 12)),
        (CLEAN.replace("replicas", "Replicas"), ("unknown-field", 6)),
        (
            CLEAN.replace("  replicas", "replicas").replace("spec:\nreplicas: 2\n", "replicas: 2\nspec:\n"),
            ("unknown-field", 5),
        ),
        (CLEAN.replace("          requests", "        requests"), ("unknown-field", 12)),
        (CLEAN.replace("  replicas: 2", "  runtimeClassName: kata"), ("unknown-field", 6)),
    ],
)
def test_what_would_be_lost_silently_gets_a_warning(text, found):
    assert rules(report(stdin=text)) == [found]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "64Mi",
            "1GB",
            ':14: spec.template.spec.containers[0].resources.requests.memory: "1GB" is not a quantity\n  fix: write 1G',
        ),
        ("64Mi", "1K", "write 1Ki (powers of 1024) or 1k"),
        ("64Mi", "1 Gi", "fix: write 1Gi"),
        ("64Mi", "1gi", "fix: write 1Gi"),
        ("64Mi", "1,5Gi", "fix: write 1.5Gi"),
        ("64Mi", "1e999999999", ":14: spec.template.spec.containers[0].resources.requests.memory: the exponent"),
        ("64Mi", "yes", "a boolean is not a quantity"),
        ("64Mi", "“64Mi”", "is not a quantity"),
        ("64Mi", "${MEMORY}", "substitute the variable"),
        (
            "replicas: 2",
            'replicas: "2"',
            ":6: spec.replicas: expected a whole number, found a string\n  fix: remove the quotes",
        ),
        ("replicas: 2", "replicas: -1", ":6: spec.replicas: the count is out of range"),
        ("replicas: 2", "replicas: {{ .Values.n }}", ":6: this is a template that was not rendered"),
        ("  replicas: 2", "{{- if .Values.n }}", ":6: this is a template that was not rendered"),
        ("name: web", "name: web-{{ .Release.Name }}", ":4: metadata.name: this is a template that was not rendered"),
        (
            "  name: web",
            "  name: web\n  labels: {v: 1.5}",
            ":5: metadata.labels.v: expected a string, found a number\n  fix: put",
        ),
        ("      - name", "        name", ":9: spec.template.spec.containers: expected a list, found a mapping"),
        (
            "cpu: 250m\n            memory: ",
            "cpu:250m memory:",
            ":12: spec.template.spec.containers[0].resources.requests: expected a mapping",
        ),
        ("  replicas", "\treplicas", ":6: a tab is used for indentation"),
        ("            memory", "\xa0" * 12 + "memory", ":14: this line has a non-breaking"),
        ("            memory", "           memory", ":14: broken YAML"),
        ("name: app", 'name: "app', ":10: broken YAML"),
        ("  replicas: 2", "<<<<<<< HEAD\n  replicas: 2\n=======", ":6: this is a merge conflict marker"),
        ("kind: Deployment", "kind: \x1b[32mDeployment", ":2: control characters"),
        ("Deployment", "deployment", ":2: kind: apps/v1 has no kind deployment\n  fix: write Deployment"),
        (
            "apiVersion",
            "apiversion",
            ":1: this is no Kubernetes object: it has no apiVersion\n  fix: write apiVersion for",
        ),
        ("  name: web", "  labels: {}", ":3: metadata.name: this Deployment has no name"),
        ("  template:", "  templat:", ":5: spec.template: this Deployment has no Pod template"),
        ("apiVersion", "--- apiVersion", ":1: text after the document separator"),
        (
            "replicas: 2",
            "strategy: {rollingUpdate: {maxSurge: 0%, maxUnavailable: 0}}",
            "may not be 0 when maxSurge is 0",
        ),
        ("replicas: 2", "strategy: {rollingUpdate: {maxSurge: '1'}}", "neither a count nor a percentage"),
    ],
)
def test_bad_input_names_file_line_field_and_fix(old, new, message):
    result = run(stdin=CLEAN.replace(old, new))
    assert (result.code, result.out) == (2, "")
    assert message in result.err
    assert result.err.startswith("error: <stdin>:")
    assert "fix: " in result.err


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "no Kubernetes object came in"),
        (b"replicaCount: 3\n", "values go after --values"),
        (b"---\n# nothing\n", "no Kubernetes object came in"),
        (b'{"apiVersion": "v1", "kind": "List", "items": []}', "no Kubernetes object was found"),
        (f"```yaml\n{CLEAN}```\n".encode(), ":1: this is a Markdown code fence"),
        (f"// saved by hand\n{AS_JSON}".encode(), ":1: neither JSON nor YAML has // comments"),
        (b"Error: chart not found\n", "this is no Kubernetes object"),
        (AS_JSON[:200].encode(), "broken JSON"),
        (AS_JSON.replace('"64Mi"', '"1GB"').encode(), "<stdin>:26: spec.template"),
        (gzip.compress(CLEAN.encode()), "compressed"),
        (bytes(range(256)), "control characters"),
    ],
)
def test_input_that_is_no_manifest(data, message):
    result = run(stdin=data)
    assert (result.code, result.out) == (2, "")
    assert message in result.err


def test_every_bad_document_of_a_run_is_reported(tmp_path):
    (tmp_path / "a.yaml").write_text(CLEAN.replace("250m", "a").replace("64Mi", "b") + "---\n[\n---\n" + CLEAN)
    result = run(tmp_path / "a.yaml", tmp_path / "b.yaml", "--state", tmp_path / "c.yaml")
    places = [line.split(": ")[1].rpartition("/")[2] for line in result.err.splitlines() if line.startswith("error")]
    assert (result.out, places) == ("", ["a.yaml:13", "a.yaml:14", "a.yaml:16", "b.yaml", "c.yaml"])


def test_an_empty_pipe_fails_beside_a_good_file():
    assert run(case(1), "-").code == 2


@pytest.mark.parametrize(
    "broken", ["password: hunter2: x", 'password: "hunter2', "password: hunter2\n  password: hunter3"]
)
def test_a_secrets_data_is_never_printed(broken):
    secret = f"apiVersion: v1\nkind: Secret\nmetadata: {{name: s}}\nstringData:\n  {broken}\n"
    result = run(stdin=f"{secret}---\n{secret.replace('hunter', 'hunter9')}")
    assert "<stdin>:" in result.out + result.err
    assert "hunter" not in result.out + result.err


def bomb():
    levels = [f"  l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 30)]
    return "\n".join(["data:", "  l0: &l0 x", *levels])


HOSTILE = {
    "aliases": (bomb(), "aliases expand"),
    "long aliases": (f"a: &a {'x' * 500_000}\nb: [{'*a,' * 5000}]", "aliases expand"),
    "deep aliases": ("l0: &l0 []\n" + "".join(f"l{n}: &l{n} [*l{n - 1}]\n" for n in range(1, 500)), "levels deep"),
    "deep flow": ("a: " + "[" * 200_000, "levels deep"),
    "deep block": ("- " * 200_000 + "x", "levels deep"),
    "deep json": ('{"a":' * 200_000 + "1" + "}" * 200_000, "levels deep"),
    "fairly deep json": ('{"a":' * 200 + "1" + "}" * 200, "levels deep"),
    "digits": (CLEAN.replace("64Mi", "9" * 500_000), "at most 64 characters"),
    "json digits": (AS_JSON.replace("0.25", "9" * 500_000), "error: <stdin>"),
    "json exponent": (AS_JSON.replace("0.25", "1e999999999"), "is not a quantity"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_input_is_refused_in_little_memory(name):
    text, message = HOSTILE[name]
    tracemalloc.start()
    result = run(stdin=text)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (result.code, message in result.err, peak < 50 * MI) == (2, True, True), result.err


@given(st.sampled_from([CLEAN, AS_JSON]), st.data())
def test_no_slip_of_the_keyboard_ends_in_a_traceback(text, data):
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, len(text)))
        inserted = data.draw(st.sampled_from(["", *" \n\t-:#{}[]\"'&*!|>%@,0é", "null", "\n---\n"]))
        text = text[:start] + inserted + text[start + data.draw(st.integers(0, 12)) :]
    result = run("explain", stdin=text)
    assert (result.code, bool(result.out), bool(result.err)) in ((0, True, False), (2, False, True))


def test_a_folder_is_read_in_depth_and_what_is_no_object_is_noted(tmp_path):
    files = {
        "apps/web.YML": CLEAN,
        "apps/deep/db.json": json.dumps(pod("db")),
        "values.yaml": "replicas: 3\n",
        "playbook.yaml": "- hosts: {{ all\n",
        "package.json": '{"name": "site"}',
        "kind.yaml": "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\n",
        "notes.txt": "not: [read",
        ".git/old.yaml": CLEAN.replace("web", "hidden"),
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "apps/loop").symlink_to(tmp_path)
    found = report(tmp_path, tmp_path / "apps/web.YML")
    assert list(by_name(found["workloads"])) == ["db", "web"]
    skipped = sorted(
        f["source"]["file"].rpartition("/")[2] for f in found["findings"] if f["rule"] == "skipped-document"
    )
    assert skipped == ["package.json", "playbook.yaml", "values.yaml"]
    assert any(each["id"] == "not-deployed" and "kind.yaml" in each["message"] for each in found["assumptions"])


@pytest.mark.parametrize("text", [CLEAN.replace("kind: Deployment\n", ""), CLEAN.replace("  replicas", " replicas")])
def test_a_broken_manifest_in_a_folder_is_not_skipped(text, tmp_path):
    (tmp_path / "good.json").write_text(json.dumps(pod()))
    (tmp_path / "bad.yaml").write_text(text)
    answer = report("check", tmp_path)
    assert [(each["rule"], each["source"]["file"]) for each in answer["findings"]] == [
        ("not-rendered", str(tmp_path / "bad.yaml"))
    ]
    assert run(tmp_path / "bad.yaml", tmp_path / "good.json").code == 2


def test_a_missing_file_gets_a_guess(tmp_path):
    (tmp_path / "web.yaml").write_text(CLEAN)
    assert f"did you mean {tmp_path / 'web.yaml'}?" in run(tmp_path / "web.yml").err


@pytest.mark.parametrize(("file", "program"), [("Chart.yaml", "helm"), ("kustomization.yaml", "kubectl")])
def test_a_missing_program_is_named(file, program, tmp_path, monkeypatch):
    (tmp_path / file).write_text("name: x\n")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert f"{program} is not on PATH" in run(tmp_path).err


def test_helm_values_without_a_chart_are_not_ignored():
    assert "no source is one" in run(case(1), "--set", "replicas=3").err


def test_helm_output_names_its_template():
    text = f"---\n# Source: shop/templates/web.yaml\n{CLEAN}"
    assert report(stdin=text)["workloads"][0]["source"] == {
        "file": "<stdin>",
        "line": 3,
        "template": "shop/templates/web.yaml",
    }


def test_a_custom_kind_with_a_built_in_name_is_not_taken_for_it():
    assert report([kube_object("example.com/v1", "Deployment", "x", spec={"replicas": "many"})])["workloads"] == []


def test_a_closed_pipe_and_a_terminal_without_utf8_end_quietly():
    command = f"{sys.executable} -m podledger explain {case(1)}"
    done = subprocess.run(
        f"{command} | true; {command}", shell=True, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert (done.stderr, done.stdout.isascii(), b"< tallest" in done.stdout) == (b"", True, True)


def test_a_kind_without_a_value_is_asked_for():
    assert "give kind its value" in run(stdin="apiVersion: v1\nkind:\nmetadata: {name: a}\n").err
