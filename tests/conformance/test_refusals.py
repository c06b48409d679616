"""The real `kubectl apply` refuses the objects and the updates that `check` fails, and takes the others."""

import json
import re

import pytest

from podledger.inputs.api_versions import lasting_versions
from podledger.kube.removed_apis import SPANS, unserved
from tests.check.refused_objects import CHANGES, VALID, WRITTEN, edited
from tests.conformance import api_schema
from tests.conformance.test_updates import kubectl

CONTROL_PLANE = api_schema.EVERYTHING_ON


def refused(plane, items, *options):
    """The names of those that it does not take. Each is given a name of its own, by its place."""
    named = [edited(item, "metadata.name", f"case{index}x") for index, item in enumerate(items)]
    folder = plane.folder / f"cases-{len(list(plane.folder.glob('cases-*')))}"
    folder.mkdir()
    for item in named:
        (folder / f"{item['metadata']['name']}.json").write_text(json.dumps(item))
    said = kubectl(plane, "apply", "-f", str(folder), *options)
    errors = [line for line in said.splitlines() if not line.startswith("Warning")]
    return {int(number) for number in re.findall(r"case(\d+)x", "\n".join(errors))}


def test_objects_as_written(plane):
    assert refused(plane, VALID.values(), "--dry-run=server") == set()
    items = [edited(VALID[kind], path, value) for kind, path, value, _ in WRITTEN]
    assert refused(plane, items, "--dry-run=server") == set(range(len(items)))


def test_updates(plane, namespace):
    assert refused(plane, [VALID[kind] for kind, *_ in CHANGES], "-n", namespace) == set()
    items = [edited(VALID[kind], path, value) for kind, path, value, _ in CHANGES]
    expected = {index for index, (*_, is_refused) in enumerate(CHANGES) if is_refused}
    assert refused(plane, items, "-n", namespace, "--dry-run=server") == expected


def test_no_version_that_the_server_has_is_taken_as_removed(plane):
    served = set()
    for group in plane.api.request("GET", "/apis")["groups"]:
        for version in group["versions"]:
            resources = plane.api.request("GET", f"/apis/{version['groupVersion']}")["resources"]
            served |= {(version["groupVersion"], each["kind"]) for each in resources if "/" not in each["name"]}
    for api_version, kind in served:
        assert not unserved(api_version, kind, plane.version)
        assert api_version in lasting_versions(kind) or not lasting_versions(kind), (api_version, kind)
    for kind, spans in SPANS.items():
        for span in spans:
            assert bool(unserved(span.api_version, kind, plane.version)) != ((span.api_version, kind) in served), kind


def test_the_schema_is_the_servers(plane):
    if plane.version != "1.34":
        pytest.skip("the schema is that of 1.34")
    assert api_schema.FILE.read_text() == api_schema.as_text(api_schema.schema_of(plane))
