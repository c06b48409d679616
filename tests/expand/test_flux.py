"""Flux Kustomizations of folders that hold plain files."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import podledger
from podledger.inputs.expand.flux_helm import release_name
from podledger.inputs.expand.substitution import Variables
from tests.expand.trees import (
    URL,
    app,
    as_repository,
    config_map,
    figures,
    flux_source,
    helm_release,
    kustomization,
    left_out,
    not_rendered,
    secret,
    write,
)
from tests.support import kube_object, report, run

VARIABLE = app(cpu="${CPU:=250m}", replicas="${REPLICAS}")
FROM_MAP = {"substituteFrom": [{"kind": "ConfigMap", "name": "vars"}]}
FROM_SECRET = {"substituteFrom": [{"kind": "Secret", "name": "vars"}]}


def repository(post_build, *others, manifest=VARIABLE):
    pointer = kustomization("apps", "./apps", targetNamespace="shop", postBuild=post_build)
    write({"clusters/prod/apps.yaml": [pointer, *others], "apps/web.yaml": manifest})


@pytest.mark.parametrize("source", [".", "clusters", "clusters/prod/apps.yaml"])
def test_a_path_counts_once_and_through_what_points_to_it(source):
    repository({"substitute": {"REPLICAS": "3"}})
    answer = report("show", source)
    assert (figures(answer), left_out(answer)) == ({"shop/web": (3, 0.25)}, [])
    assert answer["workloads"][0]["source"] == {"file": "apps/web.yaml", "line": 1}


def test_a_pipe_and_the_library_are_followed_too():
    repository({"substitute": {"REPLICAS": "3"}})
    assert figures(report("show", stdin=Path("clusters/prod/apps.yaml").read_text())) == {"shop/web": (3, 0.25)}
    pointer = kustomization("apps", "./apps", targetNamespace="a", postBuild={"substitute": {"REPLICAS": "2"}})
    assert podledger.charge(podledger.load(pointer)).workload("web").steady_pods == 2


def test_inline_variables_beat_a_config_map_and_that_beats_a_default():
    repository(FROM_MAP | {"substitute": {"REPLICAS": "3"}}, config_map("vars", REPLICAS="9", CPU="2"))
    assert figures(".") == {"shop/web": (3, 2)}


def test_a_config_map_may_come_from_a_kustomization_that_is_followed_later():
    repository(FROM_MAP, kustomization("a", "./first"))
    write({"first/next.yaml": kustomization("b", "./second"), "second/vars.yaml": config_map("vars", REPLICAS="4")})
    assert figures(".") == {"shop/web": (4, 0.25)}


def test_an_unset_variable_in_a_figure_is_named_and_the_state_settles_it(tmp_path):
    repository(FROM_MAP)
    answer = report("show", ".")
    assert figures(answer) == {"shop/web": (1, 0.25)}
    unset, default = left_out(answer)
    assert "spec.replicas needs the variable REPLICAS" in unset
    assert "CPU, which ConfigMap flux-system/vars may set; give that with --state" in default
    assert (run("check", ".").code, run("check", ".", "--strict").code) == (0, 1)
    answer = report("show", ".", "--state", config_map("vars", REPLICAS="5"))
    assert (figures(answer), left_out(answer)) == ({"shop/web": (5, 0.25)}, [])


def test_an_unknown_variable_elsewhere_changes_nothing():
    manifest = app()
    manifest["spec"]["template"]["spec"]["containers"][0] |= {
        "env": [{"name": "HOST", "value": "${HOST}"}],
        "ports": [{"containerPort": "${PORT}"}],
    }
    repository(FROM_MAP, manifest=manifest)
    assert left_out(report("show", ".")) == []


def test_substitution_can_be_switched_off_and_then_the_manifest_is_broken():
    off = app(replicas="${REPLICAS}", annotations={"kustomize.toolkit.fluxcd.io/substitute": "disabled"})
    repository({"substitute": {"REPLICAS": "3"}}, manifest=off)
    assert re.match(r"apps/web.yaml:\d+ spec.replicas", not_rendered())


def test_an_encrypted_variable_is_unknown_even_if_it_has_a_default():
    repository(
        FROM_SECRET | {"substitute": {"REPLICAS": "2"}}, secret("vars", CPU="ENC[AES256_GCM,data:eA==,type:str]")
    )
    answer = report("show", ".")
    assert figures(answer) == {"shop/web": (2, None)}
    assert "requests.cpu is encrypted" in left_out(answer)[0]


@pytest.mark.parametrize("command", ["show", "admit", "explain", "check"])
def test_a_secret_gives_figures_and_none_of_its_text(command):
    manifest = app("web-${WORD}", cpu="${WORD}", replicas="${REPLICAS}")
    manifest["spec"]["template"]["spec"]["containers"][0]["env"] = [
        {"name": "A", "value": "${WORD^^}"},
        {"name": "B", "value": "${PIN}"},
    ]
    repository(FROM_SECRET, secret("vars", WORD="hunter2", PIN="864213", REPLICAS="3"), manifest=manifest)
    result = run(command, ".")
    assert result.code in (0, 1)
    assert not [word for word in ("hunter2", "864213") if word in (result.out + result.err).lower()]
    assert [pods for pods, _ in figures(".").values()] == [3]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        # What bash prints with A=abcabc, P=dir/sub/file.tar.gz and E empty.
        ("${A}", "abcabc"),
        ("$A", "$A"),
        ("$${A}", "${A}"),
        ("${#A}", 6),
        ("${A^}-${A^^}", "Abcabc-ABCABC"),
        ("${A:1:3}/${A:4}", "bca/bc"),
        ("${P#*/}|${P##*/}", "sub/file.tar.gz|file.tar.gz"),
        ("${P%.*}|${P%%.*}", "dir/sub/file.tar|dir/sub/file"),
        ("${A/b/x}|${A//b/x}|${A/#a/x}|${A/%c/x}", "axcabc|axcaxc|xbcabc|abcabx"),
        ("${E:-7}", 7),
        ("${U:=${A}}", "abcabc"),
        ("a: ${U:=7}", "a: 7"),
    ],
)
def test_expressions(text, expected):
    variables = Variables()
    for name, value in {"A": "abcabc", "P": "dir/sub/file.tar.gz", "E": ""}.items():
        variables.define(name, value)
    assert variables.substituted(text) == expected


@given(st.text("${}:-=#%/^,AB1 \\'[", max_size=30))
def test_doubling_each_dollar_keeps_any_text_and_no_text_raises(text):
    variables = Variables()
    variables.define("A", "x")
    variables.substituted(text)
    assert variables.substituted("a: " + text.replace("$", "$$")) == "a: " + text


def test_a_long_release_name_is_shortened():
    """The hash is from the example in Flux's documents, and the 40 characters are from `ShortenName`."""
    name = release_name("with-a-nice-object-name", "", "a-very-lengthy-target-namespace")
    assert name == "a-very-lengthy-target-namespace-with-a-n-97af5d7f41f3"


def test_the_bootstrap_kustomization_applies_itself_and_that_is_no_cycle():
    sync = [flux_source("GitRepository", "flux-system", url=URL), kustomization("flux-system", "./clusters/prod")]
    repository({"substitute": {"REPLICAS": "3"}})
    write({"clusters/prod/flux-system/sync.yaml": sync, "clusters/prod/tool.yaml": app("tool", namespace="default")})
    answer = report("show", ".")
    assert (figures(answer), answer["findings"]) == ({"shop/web": (3, 0.25), "default/tool": (1, 0.1)}, [])


def test_a_cycle_is_an_error_that_names_its_members():
    write({"a/b.yaml": kustomization("b", "./b"), "b/a.yaml": kustomization("a", "./a")})
    assert re.search(
        r"cycle: Kustomization flux-system/(.) -> Kustomization flux-system/. -> \S+ flux-system/\1", not_rendered()
    )


@pytest.mark.parametrize("path", ["../outside", "apps/../../outside", "./link", "./apps"])
def test_a_path_may_not_leave_the_repository(path, tmp_path):
    write({tmp_path / "outside/web.yaml": app(), "sync/apps.yaml": kustomization("apps", path), "apps/a.yaml": app()})
    Path("link").symlink_to(tmp_path / "outside")
    Path("apps/web.yaml").symlink_to(tmp_path / "outside/web.yaml")
    assert re.match(
        r"sync/apps.yaml:7 spec.path: (the path \S+ leaves the repository|the repository has no outside)",
        not_rendered("sync"),
    )


@pytest.mark.parametrize(
    ("spec", "said"), [({"path": "./aps"}, "has no ./aps"), ({"components": "a"}, "spec.components: expected a list")]
)
def test_a_broken_pointer_is_an_error(spec, said):
    write({"sync.yaml": kustomization("apps", **{"path": "./apps", **spec}), "apps/web.yaml": app()})
    assert said in not_rendered()


def test_another_repository_is_left_out_even_if_its_path_exists_here_until_it_is_given(tmp_path):
    other = "ssh://git@git.example.invalid/team/other"
    sources = [flux_source("GitRepository", "flux-system", url=URL), flux_source("GitRepository", "other", url=other)]
    write({"sync/all.yaml": [*sources, kustomization("x", "./apps", "other")], "apps/web.yaml": app()})
    answer = report("show", "sync")
    assert (figures(answer), "another repository" in left_out(answer)[0]) == ({}, True)
    as_repository(tmp_path / "other", "https://git.example.invalid/team/other.git")
    write({tmp_path / "other/apps/theirs.yaml": app("theirs", namespace="default")})
    answer = report("show", "sync", "../other")
    assert (figures(answer), left_out(answer)) == ({"default/theirs": (1, 0.1)}, [])


def test_another_branch_is_left_out_if_its_path_is_not_here():
    branch = flux_source("GitRepository", "team", url=URL, ref={"branch": "team"})
    write({"sync.yaml": [branch, kustomization("x", "./team", "team"), kustomization("z", "./", "team")]})
    assert [message.partition(";")[0] for message in left_out(report("show", "."))] == [
        "it takes team from team of the repository",
        "it takes . from team of the repository",
    ]


def test_an_artifact_that_copies_one_folder_is_followed():
    copies = [{"from": "@repo/apps/base/**", "to": "@artifact/base/"}]
    spec = {
        "sources": [{"alias": "repo", "kind": "GitRepository", "name": "flux-system"}],
        "artifacts": [{"name": "apps", "copy": copies}],
    }
    generator = kube_object("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "g", "flux-system", spec=spec)
    pointer = kustomization(
        "apps", "./base", sourceRef={"kind": "ExternalArtifact", "name": "apps"}, targetNamespace="a"
    )
    write({"sync/g.yaml": generator, "sync/apps.yaml": pointer, "apps/base/web.yaml": app()})
    assert figures("sync") == {"a/web": (1, 0.1)}


def test_sourceignore_and_exclude_keep_files_out():
    repository({}, manifest=app())
    write({"apps/old.yaml": app("old"), "apps/new/new.yaml": app("new"), ".sourceignore": "old.yaml\n"})
    assert set(figures(".")) == {"shop/web", "shop/new"}
    assert set(figures([".", "--exclude", "apps/new"])) == {"shop/web"}


def test_a_chart_that_is_not_at_hand_names_the_options_that_would_get_it():
    remote = {"spec": {"chart": "redis", "version": "1.x", "sourceRef": {"kind": "HelmRepository", "name": "r"}}}
    write(
        {"all.yaml": [flux_source("HelmRepository", "r", "shop", url="http://127.0.0.1:1"), helm_release(chart=remote)]}
    )
    answer = report("check", ".")
    assert left_out(answer) == ["the chart redis 1.x is not at hand; give it with --charts, or add --fetch"]
    assert answer["assumptions"][0]["object"] == {"kind": "HelmRelease", "namespace": "shop", "name": "api"}
    assert "Passed" not in run("check", ".").out


def test_a_helmfile_gets_advice():
    write({"helmfile.yaml": "releases:\n  - name: {{ .Values.name }}\n", "web.yaml": app()})
    assert "--allow-commands" in left_out(report("show", "."))[0]
    assert "is a helmfile; add --allow-commands" in not_rendered("helmfile.yaml")
