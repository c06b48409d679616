"""Start-up is most of the time that a small manifest takes, so what only some inputs need is imported only then."""

import subprocess
import sys

import pytest

MANIFEST = """\
---
# Source: web/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
        - name: app
          image: example.invalid/web:1
          resources:
            requests:
              cpu: 250m
              memory: 128Mi
"""
LIBRARIES = """
yaml json tomllib csv html shutil tempfile subprocess concurrent logging dataclasses fractions difflib hashlib ssl http
numpy highspy rich urllib3 durationpy
"""
OUR_PARTS = """
api analysis.plan analysis.fit analysis.rightsize analysis.rollout analysis.cluster analysis.checks.rules kube.scheduler
inputs.cluster inputs.expand inputs.history inputs.formats.json_documents platforms.prices render.html reports.pages
"""


def imported_by(*arguments):
    code = "import sys; from podledger.cli.main import status; print(status(sys.argv[1:]), *sys.modules)"
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True)
    status, *modules = done.stdout.splitlines()[-1].split()
    assert status == "0"
    return set(modules)


@pytest.fixture
def manifest(tmp_path):
    path = tmp_path / "web.yaml"
    path.write_text(MANIFEST)
    return path


def test_a_plain_manifest_imports_nothing_heavy(manifest):
    heavy = {*LIBRARIES.split(), *(f"podledger.{part}" for part in OUR_PARTS.split())}
    assert imported_by(manifest) & heavy == set()


def test_irregular_yaml_imports_the_parser(manifest):
    manifest.write_text(MANIFEST.replace("  name: web", "  {name: web}"))
    assert "yaml" in imported_by(manifest)
