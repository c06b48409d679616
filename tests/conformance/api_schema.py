"""`python -m tests.conformance.api_schema` writes `inputs/objects/api_schema.json` from a real API server's OpenAPI."""

import json
import re

from tests.conformance.control_plane import ControlPlane
from tests.support import ROOT

FILE = ROOT / "src/podledger/inputs/objects/api_schema.json"
EVERYTHING_ON = {"feature_gates": "AllAlpha=true,AllBeta=true", "api_server_flags": ["--runtime-config=api/all=true"]}
NOT_IN_MANIFESTS = re.compile(r".*(List|Review|Options|Event|Status)|Binding|Eviction|Scale|TokenRequest")
LEFT_OUT = {"CustomResourceDefinition", "Node", "Lease", "ControllerRevision", "CertificateSigningRequest"}
SET_BY_THE_SERVER = {"status", "managedFields", "ownerReferences"}


def schema_of(plane):
    """The kinds of the stable versions, and for each type that they reach, its fields and their types."""
    schemas, kinds, types = {}, {}, {}
    for path in sorted(json.loads(plane.api.request("GET", "/openapi/v3"))["paths"]):
        if re.fullmatch(r"apis?/(.+/)?v\d", path):
            schemas |= plane.api.request("GET", f"/openapi/v3/{path}")["components"]["schemas"]

    def type_of(schema):
        if reference := schema.get("allOf", [schema])[0].get("$ref"):
            return named(reference.rpartition("/")[2])
        if "items" in schema:
            return "[]" + type_of(schema["items"])
        if "additionalProperties" in schema:
            return "{}" + type_of(schema["additionalProperties"])
        return schema["type"] if schema.get("type") in ("string", "integer", "boolean") else "any"

    def named(full_name):
        if "properties" not in schemas[full_name]:  # a quantity, a number or percentage, a time
            return "any"
        name = ".".join(full_name.split(".")[-3:]).replace(".v1.", ".")
        if name not in types:
            types[name] = {}
            for field, schema in sorted(schemas[full_name]["properties"].items()):
                types[name][field] = "any" if field in SET_BY_THE_SERVER else type_of(schema)
        return name

    for full_name, schema in schemas.items():
        for served in schema.get("x-kubernetes-group-version-kind", ()):
            if not NOT_IN_MANIFESTS.fullmatch(served["kind"]) and served["kind"] not in LEFT_OUT:
                kinds["/".join(filter(None, (served["group"], served["version"], served["kind"])))] = named(full_name)
    return {"kinds": kinds, "types": types}


def as_text(schema):
    """One kind or type to a line."""
    parts = []
    for title, table in schema.items():
        lines = [f"{json.dumps(key)}:{json.dumps(table[key], separators=(',', ':'))}" for key in sorted(table)]
        parts.append(f'"{title}":{{\n' + ",\n".join(lines) + "\n}")
    return "{" + ",\n".join(parts) + "}\n"


if __name__ == "__main__":
    with ControlPlane(**EVERYTHING_ON) as started:
        FILE.write_text(as_text(schema_of(started)))
