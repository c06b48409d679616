"""Flux's sources of files: which folder a GitRepository, an OCIRepository or an ExternalArtifact stands for."""

from __future__ import annotations

import posixpath
import re
from pathlib import Path

from podledger.inputs.expand.checkout import Remote
from podledger.inputs.expand.downloads import downloaded, root_of
from podledger.inputs.expand.flux_artifact import included_at
from podledger.inputs.expand.output import Manifest, NotFollowed, Output, listed
from podledger.inputs.expand.pointer import Name, Pointer
from podledger.inputs.expand.unknown import PLACEHOLDER
from podledger.model.finding import assume
from podledger.model.source import Source, descend

BOOTSTRAP = "flux-system"
"""The name and namespace that `flux bootstrap` and the Flux Operator give to the source of the repository itself."""


def locate(pointer: Pointer, name: Name, path: str, field: Source, output: Output) -> tuple[Path, Path]:
    """The root of the source, and `path` in it. Both are real."""
    if unknown := PLACEHOLDER.search(path):
        raise NotFollowed(assume("not-followed/variable", name=unknown[2]))
    if ".." in path.split("/"):
        path = posixpath.normpath(f"/{path.lstrip('/')}").lstrip("/")  # as SecureJoin, which stops at the root
    source, offset = pointer.find(name), ""
    if name.kind == "ExternalArtifact" and source:
        name, offset = _generated_from(source, name)
        source = pointer.find(name)
    if source and not offset:
        name, path = _included(source, name, path)
        source = pointer.find(name)
    is_bootstrap = name.name == BOOTSTRAP or name in _synced_sources(pointer)
    checkout = pointer.checkout
    whole = posixpath.join(offset, path.lstrip("/")) if offset else path
    if is_bootstrap:
        url = source.text("spec", "url") if source else ""
        root = checkout.root_for(whole, field, Remote(url or str(name), "", True), pointer.root, output)
    elif name.kind == "GitRepository":
        root = root_of(_repository(source, name, pointer), whole, field, pointer, output)
    elif name.kind != "OCIRepository":
        raise NotFollowed(assume("not-followed/source", source=str(name)))
    elif source is None:
        raise NotFollowed(assume("not-followed/reference", source=str(name)))
    else:
        root = downloaded(_artifact(source), pointer)
    return checkout.inside(root, root, offset, field), checkout.inside(root, root, whole, field)


def synced_source(instance: Manifest) -> Name:
    """Returns the source that the Flux operator makes for a FluxInstance, which is the repository itself."""
    name = instance.text("spec", "sync", "name") or instance.namespace
    return Name(instance.text("spec", "sync", "kind"), instance.namespace, name)


def _synced_sources(pointer: Pointer) -> list[Name]:
    return [synced_source(instance) for instance in pointer.known.all_of("FluxInstance")]


def _included(source: Manifest, name: Name, path: str) -> tuple[Name, str]:
    """Returns the repository that a path really lies in, and the path there, after `spec.include`."""
    for entry in listed(source.raw, "spec", "include"):
        inner = posixpath.relpath(posixpath.join("/", path), posixpath.join("/", included_at(entry)))
        if not inner.startswith(".."):
            other = name._replace(name=str(descend(entry, ("repository", "name"))))
            return other, posixpath.join(str(descend(entry, ("fromPath",)) or ""), inner)
    return name, path


def _repository(source: Manifest | None, name: Name, pointer: Pointer) -> Remote:
    url = source.text("spec", "url") if source else ""
    if source is None or not url:
        return Remote(str(name), "", None)
    bootstrap = pointer.find(Name("GitRepository", BOOTSTRAP, BOOTSTRAP))
    is_own = pointer.checkout.is_own(url, pointer.known.git_urls, bootstrap.text("spec", "url") if bootstrap else "")
    key, revision = _reference(source, ("commit", "name", "semver", "tag", "branch"))
    has_submodules = descend(source.raw, ("spec", "recurseSubmodules")) is True
    return Remote(url, revision, is_own, is_range=key == "semver", has_submodules=has_submodules)


def _artifact(source: Manifest) -> Remote:
    key, revision = _reference(source, ("digest", "semver", "tag"))
    return Remote(
        source.text("spec", "url"),
        revision,
        is_own=False,
        is_range=key == "semver",
        is_insecure=descend(source.raw, ("spec", "insecure")) is True,
        tag_filter=source.text("spec", "ref", "semverFilter"),
        layer=source.text("spec", "layerSelector", "mediaType"),
    )


def _reference(source: Manifest, keys: tuple[str, ...]) -> tuple[str, str]:
    """Returns the first of these keys of `spec.ref` that is set, and its value. They are in Flux's order."""
    written = ((key, source.text("spec", "ref", key)) for key in keys)
    return next(((key, value) for key, value in written if value), ("", ""))


def _generated_from(generator: Manifest, artifact: Name) -> tuple[Name, str]:
    """The source and its folder, if the artifact only copies parts of that one folder to the same places."""
    aliases = {descend(source, ("alias",)): source for source in listed(generator.raw, "spec", "sources")}
    origins: set[tuple[str, str] | None] = set()
    for written in listed(generator.raw, "spec", "artifacts"):
        if descend(written, ("name",)) == artifact.name:
            origins.update(_origin(copy) for copy in listed(written, "copy"))
    origin = origins.pop() if len(origins) == 1 else None
    source = aliases.get(origin[0]) if origin else None
    if origin is None or not isinstance(source, dict):
        raise NotFollowed(assume("not-followed/source", source=str(artifact)))
    namespace = str(source.get("namespace") or generator.namespace)
    return Name(str(source.get("kind")), namespace, str(source.get("name"))), origin[1]


def _origin(copy: object) -> tuple[str, str] | None:
    """`@repo/apps/base/**` to `@artifact/base/` comes from `repo` and `apps`."""
    taken = re.fullmatch(r"@([^/]+)/((?:[^*?\[{]+/)?)\*\*", str(descend(copy, ("from",))))
    placed = re.fullmatch(r"@artifact/?(.*?)/?", str(descend(copy, ("to",))))
    if not taken or not placed or descend(copy, ("exclude",)) or descend(copy, ("strategy",)):
        return None
    folder, ending = f"/{taken[2]}", f"/{placed[1]}/" if placed[1] else "/"
    return (taken[1], folder.removesuffix(ending).strip("/")) if folder.endswith(ending) else None
