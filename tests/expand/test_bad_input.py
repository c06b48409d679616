"""Whatever stands in a field of a Flux or Argo CD object, there is an answer or an error, and no traceback."""

from copy import deepcopy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.expand.trees import (
    URL,
    app,
    application,
    application_set,
    chart,
    config_map,
    flux_source,
    helm_release,
    kustomization,
    secret,
    write,
)
from tests.support import run

_FROM = [{"kind": "ConfigMap", "name": "v", "valuesKey": "a", "targetPath": "a.b"}, {"kind": "Secret", "name": "v"}]
_GIT = {"git": {"repoURL": URL, "files": [{"path": "k8s/*.yaml"}], "values": {"a": "{{path}}"}}}
_MATRIX = {
    "matrix": {"generators": [{"list": {"elements": [{"a": "b"}]}}, _GIT]},
    "selector": {"matchLabels": {"a": "b"}},
}
_HELM = {"valueFiles": ["$own/k8s/*.yaml"], "values": "a: b", "parameters": [{"name": "a", "value": "b"}]}
REPOSITORIES = {
    "flux": [
        flux_source("GitRepository", "own", url=URL, ref={"branch": "main"}),
        config_map("v", a="b"),
        kustomization("a", "./k8s", "own", targetNamespace="a", postBuild={"substituteFrom": _FROM[:1]}),
    ],
    "release": [
        config_map("v", "shop", a="b"),
        secret("v", "shop", **{"values.yaml": "a: b"}),
        helm_release(valuesFrom=_FROM),
    ],
    "argo": [
        application("a", "k8s", directory={"include": "*.yaml"}),
        application(
            "b", sources=[{"repoURL": URL, "path": "charts/app", "helm": _HELM}, {"repoURL": URL, "ref": "own"}]
        ),
    ],
    "set": [
        application_set([_MATRIX], application("{{a}}", "{{path}}"), templatePatch="spec: {project: a}"),
        application_set([{"git": {"repoURL": URL, "directories": [{"path": "k*"}]}}], application("x", "{{path}}")),
    ],
}
ODD = [None, True, 7, "", "a\0b", "x" * 300, "/", "../*", "**", "[", "{{", "${", [], [None], [[]], {}, {"a": None}]


def places(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from places(value[key], (*path, key))


@pytest.mark.parametrize("name", REPOSITORIES)
@settings(max_examples=25)
@given(data=st.data())
def test_an_odd_value_anywhere(name, data):
    objects = deepcopy(REPOSITORIES[name])
    *above, last = data.draw(st.sampled_from(list(places(objects))))
    holder = objects
    for key in above:
        holder = holder[key]
    holder[last] = data.draw(st.sampled_from(ODD))
    write(chart("charts/app") | {"k8s/web.yaml": app(), "sync/all.yaml": objects})
    result = run("sync")
    assert result.code == 0 or (result.code == 2 and result.err.startswith("error: "))


@pytest.mark.parametrize("glob", ["/", "/etc/*", "../*", "*/../../*"])
def test_a_generator_lists_nothing_outside_the_repository(glob, tmp_path):
    generators = [{"git": {"repoURL": URL, "files": [{"path": glob}]}}]
    write({tmp_path / "outside.yaml": {"name": "hunter2"}, "k8s/web.yaml": app()})
    write({"set.yaml": application_set(generators, application("{{name}}", "k8s", namespace="{{name}}"))})
    result = run(".")
    assert (result.code in (0, 2), "hunter2" in result.out + result.err) == (True, False)
