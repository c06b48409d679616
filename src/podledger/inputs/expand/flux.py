"""Flux's Kustomization, as kustomize-controller builds it (fluxcd/pkg, `kustomize.Generator`)."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from podledger.inputs.expand import kustomize
from podledger.inputs.expand.flux_sources import BOOTSTRAP, locate
from podledger.inputs.expand.kustomization import read_kustomization
from podledger.inputs.expand.output import Manifest, Output, listed
from podledger.inputs.expand.pointer import Name, Pointer, Reference, data_of
from podledger.inputs.expand.substitution import Variables
from podledger.inputs.expand.unknown import may_bear, placeholder, settle
from podledger.inputs.feeds import FileFeed, small_text
from podledger.inputs.folders import Patterns, is_chart, real
from podledger.inputs.kinds import is_cluster_scoped
from podledger.inputs.repository import kustomization_in
from podledger.model.finding import assume
from podledger.model.meta import Record
from podledger.model.source import Origin, descend, field_name

_SUBSTITUTE = "kustomize.toolkit.fluxcd.io/substitute"
_NEVER_IN_A_SOURCE = (".git", ".github", ".circleci", ".travis.yml", ".gitlab-ci.yml", "appveyor.yml", ".drone.yml")
_TOOL_FILES = (
    "cloudbuild.yaml",
    "codeship-services.yml",
    "codeship-steps.yml",
    ".goreleaser.yml",
    ".sops.yaml",
    ".flux.yaml",
)


class DataReference(Record):
    kind: str = ""
    name: str = ""
    optional: bool = False


class _PostBuild(Record):
    substitute: dict[str, Any] = {}
    substitute_from: tuple[DataReference, ...] = ()
    substitute_strategy: str = ""


class _Spec(Record):
    source_ref: Reference = msgspec.field(default_factory=Reference)
    path: str = ""
    target_namespace: str = ""
    name_prefix: str = ""
    name_suffix: str = ""
    patches: tuple[dict[str, Any], ...] = ()
    patches_strategic_merge: tuple[dict[str, Any], ...] = ()
    patches_json6902: tuple[dict[str, Any], ...] = ()
    images: tuple[dict[str, Any], ...] = ()
    components: tuple[str, ...] = ()
    ignore_missing_components: bool = False
    post_build: _PostBuild | None = None


def needs(pointer: Pointer) -> list[Name]:
    spec = pointer.spec(_Spec)
    names = [] if spec.source_ref.name == BOOTSTRAP else [pointer.name_of(spec.source_ref)]
    for reference in spec.post_build.substitute_from if spec.post_build else ():
        names.append(Name(reference.kind, pointer.manifest.namespace, reference.name))
    return names


def follow(pointer: Pointer, output: Output) -> None:
    spec = pointer.spec(_Spec)
    root, folder = locate(pointer, pointer.name_of(spec.source_ref), spec.path, pointer.field("path"), output)
    if not folder.is_dir():
        raise pointer.error(pointer.field("path"), f"{spec.path} is no folder", "name the folder of the manifests")
    output.folders.add(folder)
    if pointer.is_excluded(folder):
        return
    origin = Origin("kustomize", str(pointer.checkout.shown(folder)), (), pointer.manifest.source)
    changes = _changes(spec, root, folder, pointer)
    if kustomization_in(folder):
        fields, is_plain = read_kustomization(folder), False
    else:
        resources = list(_scan(folder, root, _ignore_rules(root, folder), pointer, output))
        fields = {"resources": [f"./{path.relative_to(folder).as_posix()}" for path in resources]}
        is_plain = not resources or (changes.keys() <= {"namespace"} and all(path.is_file() for path in resources))
    if is_plain:
        _read_plain(resources, spec.target_namespace, origin._replace(tool="directory"), pointer, output)
    else:
        fields = kustomize.with_changes(fields, changes)
        built = kustomize.build(folder, fields, pointer.checkout, pointer.context, output, pointer.checkout.bound(root))
        output.read_rendered(built, origin)
    if spec.post_build:
        _substitute(spec.post_build, pointer, output)
    for manifest in output.manifests:
        if descend(manifest.raw, ("sops",)):
            settle(manifest, output)


def remote_cluster(pointer: Pointer) -> str | None:
    """The name of the kubeconfig with which Flux reaches another cluster."""
    manifest = pointer.manifest
    names = (manifest.text("spec", "kubeConfig", key, "name") for key in ("secretRef", "configMapRef"))
    return next(filter(None, names), manifest.cluster)


def patch_fields(patches: Any, strategic: Any, json6902: Any, images: Any) -> dict[str, Any]:
    """Flux's four ways to change objects, as the fields of a kustomization. The middle two are from its beta APIs."""
    entries = list(patches)
    entries += [{"patch": msgspec.json.encode(patch).decode()} for patch in strategic]
    entries += [{**entry, "patch": msgspec.json.encode(entry.get("patch")).decode()} for entry in json6902]
    # Only text is a patch here: Flux's type has no `path`.
    entries = [{key: entry[key] for key in ("patch", "target") if key in entry} for entry in entries]
    return {key: value for key, value in (("patches", entries), ("images", list(images))) if value}


def _changes(spec: _Spec, root: Path, folder: Path, pointer: Pointer) -> dict[str, Any]:
    components = []
    for index, component in enumerate(spec.components):
        path = pointer.checkout.inside(root, folder, component, pointer.field("components", index))
        if path.exists():
            components.append(os.path.relpath(path, folder))
        elif not spec.ignore_missing_components:
            field = pointer.field("components", index)
            raise pointer.error(field, f"there is no component at {component}", "write it from spec.path")
    changes = {
        "namespace": spec.target_namespace,
        "namePrefix": spec.name_prefix,
        "nameSuffix": spec.name_suffix,
        "components": components,
        **patch_fields(spec.patches, spec.patches_strategic_merge, spec.patches_json6902, spec.images),
    }
    return {key: value for key, value in changes.items() if value}


def _ignore_rules(root: Path, folder: Path) -> Callable[[Path], bool]:
    """Those of the .sourceignore files from the source's root down."""
    top = root if folder.is_relative_to(root) else folder
    files = [above / ".sourceignore" for above in (folder, *folder.parents) if above.is_relative_to(top)]
    files += [file for file in folder.rglob(".sourceignore") if file.parent != folder]
    rules = [Patterns(text.splitlines(), file.parent) for file in files if (text := small_text(file))]
    return lambda path: any(patterns.match(path) for patterns in rules)


def _scan(
    folder: Path, root: Path, is_ignored: Callable[[Path], bool], pointer: Pointer, output: Output
) -> Iterator[Path]:
    """Follows `scanManifests`: every YAML file, and each folder that has a kustomization as a whole."""
    for path in sorted(folder.iterdir()):
        is_folder = path.is_dir() and not path.is_symlink()
        if path.name in (*_NEVER_IN_A_SOURCE, *_TOOL_FILES) or not (is_folder or path.suffix in (".yaml", ".yml")):
            continue
        pointer.checkout.inside(root, folder, path.name, pointer.field("path"))
        if pointer.is_excluded(path):
            continue
        if is_folder and kustomization_in(path) is None and not (is_chart(path) and is_ignored(path / "Chart.yaml")):
            yield from _scan(path, root, is_ignored, pointer, output)
        elif is_ignored(kustomization_in(path) or path) or is_chart(path):
            output.used.add(real(path))
            output.skip(pointer.checkout.shown(path), "a .sourceignore keeps it from Flux")
        else:
            yield path


def _read_plain(files: list[Path], namespace: str, origin: Origin, pointer: Pointer, output: Output) -> None:
    """Without Kustomize, so that each object keeps its own file and line."""
    for file in files:
        output.used.add(real(file))
        for manifest in output.read(FileFeed(pointer.checkout.shown(file), in_folder=True), origin):
            metadata = descend(manifest.raw, ("metadata",))
            if not namespace or not isinstance(metadata, dict):
                continue
            if (manifest.group, manifest.kind) == ("", "Namespace"):
                manifest.rewrite(manifest.raw | {"metadata": metadata | {"name": namespace}})
            elif not is_cluster_scoped(manifest.group, manifest.kind, ""):
                manifest.rewrite(manifest.raw | {"metadata": metadata | {"namespace": namespace}})


def _substitute(post_build: _PostBuild, pointer: Pointer, output: Output) -> None:
    variables, missing = _variables(post_build, pointer, output)
    # With no variable at all, Flux does not even fill in defaults.
    if not (variables.values or missing or post_build.substitute_strategy == "Always"):
        return
    for manifest in output.manifests:
        if "disabled" in (manifest.text("metadata", part, _SUBSTITUTE) for part in ("labels", "annotations")):
            continue
        variables.doubted.clear()
        substituted = variables.substituted(manifest.raw)
        if substituted != manifest.raw:
            manifest.rewrite(substituted)
            settle(manifest, output)
        if manifest.bears_on_figures or manifest.kind in ("HelmRelease", "Kustomization"):
            for name, path, is_whole in variables.doubted:
                if may_bear(path, is_whole):
                    facts = {"name": name, "field": field_name(path), "source": str(missing[-1].name)}
                    case = "unknown-value/optional" if missing[-1].optional else "unknown-value/default"
                    output.assumptions.append(assume(case, manifest.ref, **facts))


class _Missing(Record):
    name: Name
    optional: bool


def _variables(post_build: _PostBuild, pointer: Pointer, output: Output) -> tuple[Variables, list[_Missing]]:
    """A later source beats an earlier one, and `substitute` beats them all."""
    variables, missing = Variables(), []
    for reference in post_build.substitute_from:
        name = Name(reference.kind, pointer.manifest.namespace, reference.name)
        source = pointer.find(name) or _among(output.manifests, name)
        if source is None:
            variables.miss_a_source()
            missing.append(_Missing(name, reference.optional))
            continue
        for key, value in data_of(source).items():
            variables.define(key, placeholder("encrypted", key) if value is None else value, name.kind == "Secret")
    for key, given in post_build.substitute.items():
        variables.define(key, str(given).lower() if isinstance(given, bool) else str("" if given is None else given))
    return variables, sorted(missing, key=lambda source: not source.optional)


def _among(manifests: list[Manifest], name: Name) -> Manifest | None:
    """A Kustomization may apply the ConfigMap that it takes its variables from."""
    return next((manifest for manifest in manifests if manifest.key == ("", *name)), None)


def depends_on(manifest: Manifest) -> set[str]:
    return {str(descend(entry, ("name",))) for entry in listed(manifest.raw, "spec", "dependsOn")}
