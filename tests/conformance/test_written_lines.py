"""A finding in the output of the real helm and kubectl points at the line to edit, which is marked `# here`."""

import os
from pathlib import Path
from textwrap import dedent, indent

import pytest

import podledger
from tests.support import report, run

BASE = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {tier: front}}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: proxy
        image: example.invalid/proxy
      - name: app
        image: example.invalid/app
        resources:
          requests:
            memory: %s
"""
SLIP, GOOD = BASE % "512m # here", BASE % "512Mi"
PATCH = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: %s}
spec:
  template:
    spec:
      containers:
      - name: app
        resources:
          requests:
            memory: 512m %s
"""
OVERLAY = "resources: [../base]\n"
QUOTA = "apiVersion: v1\nkind: ResourceQuota\nmetadata: {name: q}\nspec: {hard: {pods: '3'}}\n"
KUSTOMIZE = {
    "base": {"base/web.yaml": f"# A comment.\n---\n{SLIP}", "prod/kustomization.yaml": OVERLAY + "namePrefix: p-\n"},
    "patch file": {
        "base/web.yaml": BASE % "512m",
        "prod/kustomization.yaml": OVERLAY + "nameSuffix: -p\npatches: [{path: a.yaml}, {path: b.yaml}]\n",
        "prod/a.yaml": PATCH % ("web", ""),
        "prod/b.yaml": PATCH % ("web", "# here"),
    },
    "patch of another object": {
        "base/web.yaml": SLIP,
        "prod/kustomization.yaml": OVERLAY + "patches: [{path: a.yaml, target: {labelSelector: tier=back}}]\n",
        "prod/a.yaml": PATCH % ("web", ""),
    },
    "inline patch": {
        "prod/kustomization.yaml": OVERLAY
        + "patches:\n- target: {name: w.*}\n  patch: |-\n"
        + indent(PATCH % ("any", "# here"), "    ")
    },
    "JSON patch": {
        "prod/kustomization.yaml": OVERLAY
        + dedent("""\
            patches:
            - target: {kind: Deployment}
              patch: |
                - op: replace
                  path: /spec/template/spec/containers/1/resources
                  value:
                    requests:
                      memory: 512m # here
            """)
    },
    "component": {
        "prod/kustomization.yaml": OVERLAY + "components: [../big]\n",
        "big/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n"
        "patches: [{path: a.yaml}]\n",
        "big/a.yaml": PATCH % ("web", "# here"),
    },
    "one name in two namespaces": {
        "prod/kustomization.yaml": "resources: [a, b]\n",
        "prod/a/kustomization.yaml": "namespace: a\nresources: [../../base]\n",
        "prod/b/kustomization.yaml": "namespace: b\nresources: [web.yaml]\n",
        "prod/b/web.yaml": SLIP,
    },
    "replicas": {
        "prod/kustomization.yaml": "resources: [../base, q.yaml]\nreplicas:\n- name: web\n  count: 5 # here\n",
        "prod/q.yaml": QUOTA,
    },
}
FROM_VALUES = BASE.replace("requests:\n            memory: %s", "{{- toYaml .Values.web.resources | nindent 10 }}")
VALUES = "%s:\n  resources:\n    requests:\n      memory: %s\n"
HELM = {
    "values": {"chart/values.yaml": VALUES % ("other", "512m") + VALUES % ("web", "512m # here")},
    "values file": {"chart/values.yaml": VALUES % ("web", "512m"), "prod.yaml": VALUES % ("web", "512m # here")},
    "a key of another name": {
        "chart/templates/web.yaml": BASE % "{{ .Values.size | quote }}",
        "chart/values.yaml": "memory: 512m\nsize: 512m # here\n",
    },
    "template": {"chart/templates/web.yaml": SLIP, "chart/values.yaml": VALUES % ("unused", "512m")},
    "computed": {"chart/templates/web.yaml": BASE % "{{ mul 2 256 }}m # here"},
    "subchart": {
        "chart/templates/web.yaml": "",
        "chart/values.yaml": VALUES % ("web", "512m") + "sub:\n" + indent(VALUES % ("web", "512m # here"), "  "),
        "chart/charts/sub/Chart.yaml": "apiVersion: v2\nname: sub\nversion: 1.0.0\n",
        "chart/charts/sub/values.yaml": VALUES % ("web", "1Gi"),
        "chart/charts/sub/templates/web.yaml": FROM_VALUES,
    },
    "replicaCount": {
        "chart/templates/web.yaml": GOOD.replace("replicas: 1", "replicas: {{ .Values.replicaCount }}"),
        "chart/templates/quota.yaml": QUOTA,
        "chart/values.yaml": "retries: 5\nreplicaCount: 5 # here\n",
    },
}
CHART = {"chart/Chart.yaml": "apiVersion: v2\nname: shop\nversion: 1.0.0\n", "chart/templates/web.yaml": FROM_VALUES}
PLAIN = {"base/kustomization.yaml": "resources: [web.yaml]\n", "base/web.yaml": GOOD}
FLUX = """\
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: flux-system}
spec:
  path: ./base
  targetNamespace: shop
  sourceRef: {kind: GitRepository, name: flux-system}
"""
RELEASE = """\
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: web, namespace: shop}
spec:
  chart:
    spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}
"""
ARGO = """\
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: web, namespace: argocd}
spec:
  destination: {server: https://kubernetes.default.svc, namespace: shop}
  source:
    repoURL: https://example.invalid/shop.git
    path: %s
"""
MARKED_VALUES = VALUES % ("web", "512m # here")
INLINE_PATCH = "patches:\n- target: {kind: Deployment}\n  patch: |\n" + indent(PATCH % ("web", "# here"), "    ")
GITOPS = {
    "Flux base": {"apps.yaml": FLUX, "base/web.yaml": SLIP},
    "Flux patch": {"apps.yaml": FLUX + indent(INLINE_PATCH, "  ")},
    "Flux variable": {
        "apps.yaml": FLUX + "  postBuild:\n    substitute:\n      MEMORY: 512m # here\n",
        "base/web.yaml": BASE % "${MEMORY}",
    },
    "HelmRelease": {"apps.yaml": RELEASE + "  values:\n" + indent(MARKED_VALUES, "    ")},
    "HelmRelease's own chart": {"apps.yaml": RELEASE, "chart/values.yaml": MARKED_VALUES},
    "post-renderer": {"apps.yaml": RELEASE + "  postRenderers:\n  - kustomize:\n" + indent(INLINE_PATCH, " " * 6)},
    "valuesFrom": {
        "apps.yaml": RELEASE
        + "  valuesFrom: [{kind: ConfigMap, name: sizes}]\n---\napiVersion: v1\nkind: ConfigMap\n"
        + "metadata: {name: sizes, namespace: shop}\ndata:\n  values.yaml: |\n"
        + indent(MARKED_VALUES, "    ")
    },
    "patched HelmRelease": {
        "apps.yaml": FLUX,
        "base/web.yaml": RELEASE + "  values:\n" + indent(VALUES % ("web", "1Gi"), "    "),
        "base/kustomization.yaml": "resources: [web.yaml]\npatches: [{path: sizes.yaml}]\n",
        "base/sizes.yaml": RELEASE + "  values:\n" + indent(MARKED_VALUES, "    "),
    },
    "Argo directory": {"apps.yaml": ARGO % "plain", "plain/web.yaml": SLIP},
    "Argo Kustomize": {
        "apps.yaml": ARGO % "base" + "    kustomize:\n      namePrefix: a-\n" + indent(INLINE_PATCH, " " * 6)
    },
    "Argo values": {"apps.yaml": ARGO % "chart" + "    helm:\n      values: |\n" + indent(MARKED_VALUES, " " * 8)},
    "Argo values file": {
        "apps.yaml": ARGO % "chart" + "    helm: {valueFiles: [prod.yaml]}\n",
        "chart/prod.yaml": MARKED_VALUES,
    },
    "Argo parameter": {
        "apps.yaml": ARGO % "chart"
        + "    helm:\n      parameters:\n      - name: web.resources.requests.memory\n        value: 512m # here\n"
    },
}


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['KUBE_BIN']}{os.pathsep}{os.environ['PATH']}")
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)


def marked(files):
    """Writes the files, and gives the place of the mark."""
    places = []
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
        places += [(name, number) for number, line in enumerate(text.split("\n"), 1) if "# here" in line]
    (place,) = places
    return place


def error_place(*args):
    (source,) = (each["source"] for each in report("check", *args)["findings"] if each["severity"] == "error")
    return source["file"], source["line"]


@pytest.mark.parametrize("name", KUSTOMIZE)
def test_kustomize(name):
    assert marked(PLAIN | KUSTOMIZE[name]) == error_place("prod")


@pytest.mark.parametrize("name", HELM)
def test_helm(name):
    assert marked(CHART | {"prod.yaml": ""} | HELM[name]) == error_place("chart", "--values", "prod.yaml")


@pytest.mark.parametrize("name", GITOPS)
def test_flux_and_argo_cd(name):
    files = PLAIN | CHART | {"chart/values.yaml": VALUES % ("web", "1Gi")} | GITOPS[name]
    assert marked(files) == error_place("apps.yaml")


def test_a_chart_from_elsewhere_is_not_the_one_to_edit(tmp_path_factory):
    store = tmp_path_factory.mktemp("charts")
    release = RELEASE.replace("./chart", "shop, version: 1.0.0").replace("GitRepository", "HelmRepository")
    files = {f"{store}/shop/{name.partition('/')[2]}": text for name, text in CHART.items()}
    files |= {f"{store}/shop/values.yaml": VALUES % ("web", "512m"), "apps.yaml": f"{release}  values: {{}} # here\n"}
    assert marked(files) == error_place("apps.yaml", "--charts", store)


def test_a_line_that_environments_share_gets_one_annotation():
    marked(PLAIN | {"base/web.yaml": SLIP, "prod/kustomization.yaml": OVERLAY, "test/kustomization.yaml": OVERLAY})
    (error,) = (line for line in run("check", ".", "-o", "github").out.splitlines() if line.startswith("::error"))
    assert error.startswith("::error file=base/web.yaml,line=17,title=unit-slip::In prod, test: Deployment")


def test_every_format_and_the_library_name_the_same_line():
    file, line = marked({"base/kustomization.yaml": "resources: [web.yaml]\n", "base/web.yaml": SLIP})
    assert f"{file}:{line}" in run("check", "base").out
    assert f"- {file}:{line}: " in run("show", "base").out
    assert f"file={file},line={line}," in run("check", "base", "-o", "github").out
    assert f'"startLine": {line}' in run("check", "base", "-o", "sarif").out
    assert str(podledger.check("base").findings[0].source) == f"{file}:{line}"


def test_a_repeated_key_is_put_in_its_template_and_on_no_line_of_the_output():
    Path("chart/templates").mkdir(parents=True)
    Path("chart/Chart.yaml").write_text("{apiVersion: v2, name: shop, version: 1.0.0}\n")
    Path("chart/templates/web.yaml").write_text(GOOD.replace("  replicas: 1\n", "  replicas: 1\n  replicas: 2\n"))
    (source,) = (each["source"] for each in report("check", "chart")["findings"] if each["rule"] == "duplicate-key")
    assert (source["file"], source["line"]) == ("chart/templates/web.yaml", None)
