"""Builds repositories, and the objects of Flux and Argo CD."""

from pathlib import Path

import yaml

from tests.support import kube_object, pod_spec, report, run, workload

URL = "https://git.example.invalid/shop/fleet.git"
TEMPLATE = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: "{{ .Release.Name }}-web"}
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {app: "{{ .Release.Name }}"}}
  template:
    metadata: {labels: {app: "{{ .Release.Name }}"}}
    spec:
      containers:
      - name: app
        image: example.invalid/app:1
        env: [{name: NOTE, value: {{ .Values.note | default "" | toString | upper | quote }} }]
        resources: {requests: {cpu: "{{ .Values.cpu }}"}}
"""


def write(files):
    """From the working folder. Each is text, an object or a list of objects."""
    for name, content in files.items():
        if not isinstance(content, str):
            content = yaml.safe_dump_all(content if isinstance(content, list) else [content], sort_keys=False)
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)


def as_repository(folder, url=URL):
    write({folder / ".git/config": f'[remote "origin"]\n\turl = {url}\n'})


def app(name="web", cpu="100m", memory=None, **fields):
    return workload(name, pod_spec({"cpu": cpu} | ({"memory": memory} if memory else {})), **fields)


def chart(folder, name="app", version="1.0.0", cpu="100m", template=TEMPLATE, **definition):
    return {
        f"{folder}/Chart.yaml": {"apiVersion": "v2", "name": name, "version": version, **definition},
        f"{folder}/values.yaml": {"replicas": 1, "cpu": cpu},
        f"{folder}/templates/web.yaml": template,
    }


def config_map(name, namespace="flux-system", **data):
    return kube_object("v1", "ConfigMap", name, namespace, data=data)


def secret(name, namespace="flux-system", **data):
    return kube_object("v1", "Secret", name, namespace, stringData=data)


def flux_source(kind, name, namespace="flux-system", **spec):
    return kube_object("source.toolkit.fluxcd.io/v1", kind, name, namespace, spec=spec)


def kustomization(name, path, source="flux-system", **spec):
    spec = {"path": path, "sourceRef": {"kind": "GitRepository", "name": source}, **spec}
    return kube_object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, "flux-system", spec=spec)


def helm_release(name="api", path="./charts/app", **spec):
    source = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
    own = {"chart": {"spec": {"chart": path, "sourceRef": source}}} if path else {}
    return kube_object("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, "shop", spec=own | spec)


def application(name, path=None, *, namespace="shop", cluster="in-cluster", sources=None, **source):
    one = {"repoURL": URL, **({"path": path} if path else {}), **source}
    spec = {"destination": {"name": cluster, "namespace": namespace}}
    spec |= {"sources": sources} if sources else {"source": one}
    return kube_object("argoproj.io/v1alpha1", "Application", name, "argocd", spec=spec)


def application_set(generators, template, **spec):
    fields = {"metadata": {"name": template["metadata"]["name"]}, "spec": template["spec"]}
    spec = {"generators": generators, "template": fields, **spec}
    return kube_object("argoproj.io/v1alpha1", "ApplicationSet", "fleet", "argocd", spec=spec)


def figures(answer):
    """Pods and each Pod's cpu, by namespace/name, after the environment if there is one."""
    if not isinstance(answer, dict):
        answer = report("show", *([answer] if isinstance(answer, str) else answer))
    rows = {}
    for each in answer["workloads"]:
        name = " ".join(filter(None, [each["environment"], f"{each['namespace']}/{each['name']}"]))
        assert name not in rows
        rows[name] = (each["steady"]["pods"], each["pod"]["requests"].get("cpu"))
    return rows


def refusal(*args):
    """What `check` prints, on one line, where Flux or Argo CD would apply nothing."""
    result = run("check", *(args or ["."]))
    assert result.code != 0, result.out
    return " ".join((result.out + result.err).split())


def not_rendered(*args):
    """The place and the words of each such finding of `check`, which must have failed for them."""
    answer = report("check", *(args or ["."]))
    findings = [each for each in answer["findings"] if each["rule"] == "not-rendered"]
    assert (answer["failed"], answer["complete"]) == (True, False)
    return "\n".join(
        f"{each['source']['file']}:{each['source']['line']} {each['message']}; {each['fix']}" for each in findings
    )


def errors(*args):
    """The rules that `check` fails on."""
    return {each["rule"] for each in report("check", *(args or ["."]))["findings"] if each["severity"] == "error"}


def left_out(answer):
    """The words of what makes it incomplete."""
    messages = [each["message"] for each in answer["assumptions"] if each["leftOut"]]
    assert answer["complete"] == (not messages)
    return messages
