"""A generated repository of applications in several environments, in the layouts that people use."""

from pathlib import Path

import yaml

LAYOUTS = ("argo", "flux", "app-of-apps", "overlays")
URL = "https://git.example.invalid/shop/fleet.git"
_DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: NAME
spec:
  replicas: REPLICAS
  selector:
    matchLabels:
      app: NAME
  template:
    metadata:
      labels:
        app: NAME
    spec:
      containers:
      - name: app
        image: example.invalid/app:1
        resources:
          requests:
            cpu: 100m
            memory: MEMORY
---
apiVersion: v1
kind: Service
metadata:
  name: NAME
spec:
  selector:
    app: NAME
  ports:
  - port: 80
"""
_SECRET = """\
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
data:
  password: {{ .Values.password | b64enc }}
"""
_APPLICATIONS = """\
{{- range .Values.applications }}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: {{ .name }}
  namespace: argocd
spec:
  destination:
    server: https://kubernetes.default.svc
    namespace: {{ .namespace }}
  source:
    repoURL: URL
    path: {{ .path }}
{{- if .values }}
    helm:
      valueFiles:
      - {{ .values }}
{{- end }}
{{- end }}
""".replace("URL\n", f"{URL}\n")
PASSWORD = "correct-horse-battery"


def _deployment(name, replicas, memory):
    return _DEPLOYMENT.replace("NAME", name).replace("REPLICAS", replicas).replace("MEMORY", memory)


def is_chart(number, layout):
    """Every second application is a chart, and the others are overlays."""
    return number % 2 == 0 and layout != "overlays"


def own_file(number, environment, layout):
    """The file that holds for one application in one environment alone."""
    if not is_chart(number, layout):
        return f"apps/app{number}/overlays/{environment}/kustomization.yaml"
    if layout == "flux":
        return f"releases/{environment}/app{number}.yaml"
    return f"charts/app{number}/values-{environment}.yaml"


def write_fleet(root, layout, applications, environments):
    files = {"README.md": "# Fleet\n"}
    for number in range(applications):
        files |= _chart(number) if is_chart(number, layout) else _base(number)
        for environment in environments:
            files[own_file(number, environment, layout)] = _own(number, environment, layout)
    for environment in environments:
        files |= _roots(layout, applications, environment)
    for name, content in files.items():
        Path(root, name).parent.mkdir(parents=True, exist_ok=True)
        Path(root, name).write_text(content if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False))


def _chart(number):
    return {
        f"charts/app{number}/Chart.yaml": {"apiVersion": "v2", "name": f"app{number}", "version": "1.0.0"},
        f"charts/app{number}/values.yaml": {"replicas": 1, "memory": "128Mi", "password": PASSWORD},
        f"charts/app{number}/templates/app.yaml": _deployment(
            "{{ .Release.Name }}", "{{ .Values.replicas }}", "{{ .Values.memory }}"
        ),
        f"charts/app{number}/templates/secret.yaml": _SECRET,
    }


def _base(number):
    return {
        f"apps/app{number}/base/kustomization.yaml": {"resources": ["app.yaml"]},
        f"apps/app{number}/base/app.yaml": _deployment(f"app{number}", "1", "128Mi"),
    }


def _own(number, environment, layout):
    """No two render alike, so that none can stand in for another."""
    name, labels = f"app{number}", [{"pairs": {"stage": environment}}]
    if not is_chart(number, layout):
        replicas = [{"name": name, "count": 2}]
        return {"namespace": f"team{number % 10}", "resources": ["../../base"], "replicas": replicas, "labels": labels}
    values = {"replicas": 2, "memory": "256Mi", "stage": environment}
    if layout != "flux":
        return values
    source = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
    spec = {"chart": {"spec": {"chart": f"./charts/{name}", "sourceRef": source}}, "values": values}
    return _object("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, f"team{number % 10}", spec)


def _object(api_version, kind, name, namespace, spec):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace}, "spec": spec}


def _flux(name, path):
    spec = {"path": path, "sourceRef": {"kind": "GitRepository", "name": "flux-system"}}
    return _object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, "flux-system", spec)


def _roots(layout, applications, environment):
    entries = []
    for number in range(applications):
        entry = {"name": f"app{number}", "namespace": f"team{number % 10}"}
        if is_chart(number, layout):
            entries.append(entry | {"path": f"charts/app{number}", "values": f"values-{environment}.yaml"})
        else:
            entries.append(entry | {"path": f"apps/app{number}/overlays/{environment}"})
    if layout == "app-of-apps":
        return {
            "root/Chart.yaml": {"apiVersion": "v2", "name": "root", "version": "1.0.0"},
            "root/templates/applications.yaml": _APPLICATIONS,
            f"root/values-{environment}.yaml": {"applications": entries},
        }
    files = {}
    for entry in entries if layout != "overlays" else ():
        file = f"clusters/{environment}/{entry['name']}.yaml"
        if layout == "argo":
            helm = {"helm": {"valueFiles": [entry["values"]]}} if "values" in entry else {}
            destination = {"server": "https://kubernetes.default.svc", "namespace": entry["namespace"]}
            spec = {"destination": destination, "source": {"repoURL": URL, "path": entry["path"], **helm}}
            files[file] = _object("argoproj.io/v1alpha1", "Application", entry["name"], "argocd", spec)
        elif "values" not in entry:
            files[file] = _flux(entry["name"], entry["path"])
    if layout == "flux":
        files[f"clusters/{environment}/releases.yaml"] = _flux("releases", f"releases/{environment}")
    return files
