"""Argo CD's Application, as its repo server renders it (`GenerateManifests`)."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from podledger.inputs.expand import argo_clusters, argo_sync, commands, helm, kustomize
from podledger.inputs.expand.argo_directory import read_directory
from podledger.inputs.expand.argo_spec import (
    ApplicationSource,
    ApplicationSpec,
    DirectorySettings,
    HelmSettings,
    KustomizeSettings,
)
from podledger.inputs.expand.charts import Chart, Wanted, as_folder, obtain
from podledger.inputs.expand.checkout import Remote, without_login
from podledger.inputs.expand.downloads import downloaded, root_of
from podledger.inputs.expand.globs import fixed_part, is_glob, matching
from podledger.inputs.expand.kustomization import read_kustomization
from podledger.inputs.expand.output import NotFollowed, Output, first_mapping
from podledger.inputs.expand.pointer import Name, Pointer
from podledger.inputs.expand.unknown import PLACEHOLDER
from podledger.inputs.folders import is_chart, real
from podledger.inputs.git.repository import kustomization_in
from podledger.inputs.objects.decoding import decode
from podledger.model.errors import InputError
from podledger.model.finding import assume
from podledger.model.source import Origin, Source, descend

IN_CLUSTER = argo_clusters.IN_CLUSTER
_OWN_SERVER = re.compile(r"https://kubernetes\.default\.svc(\.cluster\.local)?(:443)?/?")
_TOOLS = ("helm", "kustomize", "directory", "plugin")
_VERSION_RANGE = re.compile(r"^[<>=^~*]|^v?[0-9.]+\.[x*]$")
_VARIABLE = re.compile(r"\$\$|\$\{(\w+)\}|\$(\w+)")


def destination(pointer: Pointer) -> str:
    """Returns the cluster's name, or its address if no Secret names it or podledger.toml uses that."""
    written = _written_destination(pointer)
    if "://" not in written or any(environment.name == written for environment in pointer.context.options.environments):
        return written
    clusters = argo_clusters.known_clusters(pointer)
    return next((cluster.name for cluster in clusters if cluster.server.rstrip("/") == written), written)


def _written_destination(pointer: Pointer) -> str:
    manifest = pointer.manifest
    named = manifest.text("spec", "destination", "name") or manifest.text("spec", "destination", "server")
    if not named or named == IN_CLUSTER or _OWN_SERVER.fullmatch(named):
        return manifest.cluster or IN_CLUSTER
    return without_login(named).rstrip("/")


def needs(pointer: Pointer) -> list[Name]:
    return [argo_clusters.ANY_CLUSTER_SECRET] if "://" in _written_destination(pointer) else []


def follow(pointer: Pointer, output: Output) -> None:
    spec = pointer.spec(ApplicationSpec)
    sources = [(source, pointer.field("sources", index)) for index, source in enumerate(spec.sources)]
    if spec.source_hydrator and spec.source_hydrator.dry_source:
        # What is synced is what Argo CD renders from this, and commits to another branch.
        sources = [(spec.source_hydrator.dry_source, pointer.field("sourceHydrator", "drySource"))]
    elif not sources and spec.source:
        sources = [(spec.source, pointer.field("source"))]
    if not sources:
        raise pointer.error(pointer.field(), "this Application has no source", "add spec.source")
    for source, field in sources:
        if source.path or source.chart or not source.ref:
            try:
                _Rendering(pointer, spec, source, field, output).run()
            except NotFollowed as refusal:
                output.assumptions.append(refusal.assumption)
    argo_sync.sync(pointer, spec, output)


def git_root(pointer: Pointer, url: str, revision: Any, path: str, field: Source, output: Output) -> Path:
    """The folder that stands for the repository at `url`, of which `path` must exist."""
    if unknown := PLACEHOLDER.search(path):
        raise NotFollowed(assume("not-followed/variable", name=unknown[2]))
    revision = str(revision or "")
    is_range = _VERSION_RANGE.search(revision) is not None
    if url.startswith("oci://"):
        return downloaded(Remote(url, revision, False, is_range), pointer)
    is_own = pointer.checkout.is_own(url, {url, *pointer.known.git_urls})
    return root_of(Remote(url, revision, is_own, is_range, has_submodules=True), path, field, pointer, output)


class _Rendering:
    """Of one source."""

    def __init__(
        self, pointer: Pointer, spec: ApplicationSpec, source: ApplicationSource, field: Source, output: Output
    ) -> None:
        self.pointer, self.spec, self.source, self.field, self.output = pointer, spec, source, field, output
        self.checkout, self.context = pointer.checkout, pointer.context
        self.namespace = spec.destination.namespace or self.context.options.namespace or "default"

    def run(self) -> None:
        source = self.source
        self.output.namespace = self.namespace
        # An artifact may be a chart, which --charts can hold, or plain manifests, which only a download tells.
        may_be_chart = source.repo_url.startswith("oci://") and source.path in ("", ".")
        if source.chart or (may_be_chart and (source.helm is not None or not self.context.options.fetch)):
            self._remote_chart()
            return
        root = git_root(
            self.pointer, source.repo_url, source.target_revision, source.path, self.field.at("path"), self.output
        )
        folder = self.checkout.inside(root, root, source.path, self.field.at("path"))
        if not folder.is_dir():
            raise self.pointer.error(self.field.at("path"), f"{source.path} is no folder", "name a folder")
        if self.pointer.is_excluded(folder):
            return
        self.source = source = self._with_overrides(folder)
        if command := commands.command_for(folder, source.plugin.name if source.plugin else None, self.context):
            own = source.plugin.env if source.plugin else ()
            variables = self._build_environment() | {
                f"ARGOCD_ENV_{each.name}": self._substituted(each.value) for each in own
            }
            commands.run(
                command, self.checkout.shown(folder), variables, self.pointer.manifest.source, self.context, self.output
            )
            return
        if source.plugin is not None:
            self.output.used.update(real(path) for path in (folder, *folder.rglob("*")))
            plugin, shown = source.plugin.name or "a plugin", str(self.checkout.shown(folder))
            raise NotFollowed(assume("not-followed/plugin", plugin=plugin, folder=shown))
        is_stated = source.helm is not None or source.directory is not None
        if kustomization_in(folder) and (source.kustomize is not None or not is_stated):
            self._kustomize(root, folder)
        elif is_chart(folder) and (source.helm is not None or not is_stated):
            self.output.used.add(folder)
            self._helm(Chart(folder, str(self.checkout.shown(folder))), root)
        elif source.helm is not None or source.kustomize is not None:
            lacking = "Chart.yaml" if source.helm is not None else "kustomization.yaml"
            raise self.pointer.error(self.field.at("path"), f"{source.path} has no {lacking}", "check the path")
        else:
            read_directory(folder, root, source.directory or DirectorySettings(), self.field, self.pointer, self.output)

    def _with_overrides(self, folder: Path) -> ApplicationSource:
        """Follows `mergeSourceParameters`."""
        raw = {key: value for key, value in self.field.value().items() if not _is_dropped(key, value)}
        for name in (".argocd-source.yaml", f".argocd-source-{self.pointer.manifest.name}.yaml"):
            if "\0" not in name and (overrides := first_mapping(folder / name)):
                raw = merged(raw, {tool: overrides[tool] for tool in _TOOLS if tool in overrides})
        tools = [tool for tool in _TOOLS if raw.get(tool) is not None]
        if len(tools) > 1:
            message = f"Argo CD renders nothing, since this source has both {tools[0]} and {tools[1]}"
            raise self.pointer.error(self.field.at(tools[1]), message, "keep the one that the folder is for")
        return decode(raw, ApplicationSource, self.field)

    def _build_environment(self) -> dict[str, str]:
        values = {
            "ARGOCD_APP_NAME": self.pointer.manifest.name,
            "ARGOCD_APP_NAMESPACE": self.spec.destination.namespace,
            "ARGOCD_APP_PROJECT_NAME": self.spec.project,
            "ARGOCD_APP_SOURCE_PATH": self.source.path,
            "ARGOCD_APP_SOURCE_REPO_URL": without_login(self.source.repo_url),
        }
        for name in ("SOURCE_TARGET_REVISION", "REVISION", "REVISION_SHORT", "REVISION_SHORT_8"):
            values[f"ARGOCD_APP_{name}"] = str(self.source.target_revision)
        return values

    def _substituted(self, text: str) -> str:
        """A variable that Argo CD's build environment lacks is empty."""
        values = self._build_environment()
        return _VARIABLE.sub(lambda match: "$" if match[0] == "$$" else values.get(match[1] or match[2], ""), text)

    def _remote_chart(self) -> None:
        url, name = self.source.repo_url.rstrip("/"), self.source.chart
        if not name:
            url, _, name = url.rpartition("/")
        version = str(self.source.target_revision)
        wanted = Wanted(name, "" if version in ("HEAD", "*") else version, url if "://" in url else f"oci://{url}")
        try:
            chart = obtain(wanted, self.context, self.output)
        except NotFollowed:
            self._claim_referenced_files()
            raise
        self._helm(chart, None)

    def _claim_referenced_files(self) -> None:
        """They are values, and no manifests, whether or not the chart is at hand."""
        for index, file in enumerate(self.source.helm.value_files if self.source.helm else ()):
            if file.startswith("$"):
                try:
                    self.output.used.update(self._files(file, self.field.at("helm", "valueFiles", index), None, None))
                except (NotFollowed, InputError):
                    continue

    def _helm(self, chart: Chart, root: Path | None) -> None:
        """Weakest first: value files, `valuesObject` or else `values`, parameters."""
        given, field = self.source.helm or HelmSettings(), self.field.at("helm")
        release = helm.Release(
            chart=chart,
            name=given.release_name or self.pointer.manifest.name,
            namespace=given.namespace or self.namespace,
            declared_by=self.pointer.manifest.source,
            kube_version=given.kube_version or None,
            api_versions=given.api_versions,
            is_only_templated=True,
        )
        self._add_value_files(release, given, root)
        if given.values_object:
            release.add_values(given.values_object, field.at("valuesObject"), self.context, self.output)
        elif given.values.strip():
            values = first_mapping(given.values.encode(errors="replace"))
            if not values and re.search(r"^\s*(?!(null|~)\s*$)[^\s#{}-]", given.values, re.MULTILINE):
                raise self.pointer.error(field.at("values"), "these values are no YAML mapping", "correct them")
            release.add_values(values, field.at("values"), self.context, self.output)
        if given.parameters:
            release.values.append(field.at("parameters"))
        for parameter in given.parameters:
            text = str(parameter.value).lower() if isinstance(parameter.value, bool) else str(parameter.value)
            text = self._substituted(text)
            if not (text.startswith("{") and text.endswith("}")):
                text = re.sub(r"(?<!\\),", r"\\,", text)
            if release.may_set(tuple(parameter.name.split(".")), text, self.output):
                release.flags.append(f"--{'set-string' if parameter.force_string else 'set'}={parameter.name}={text}")
        for index, parameter in enumerate(given.file_parameters):
            for file in self._files(parameter.path, field.at("fileParameters", index), chart, root):
                self.output.used.add(file)
                release.flags.append(f"--set-file={parameter.name}=" + str(file).replace(",", "\\,"))
        if given.skip_tests:
            release.flags.append("--skip-tests")
        if given.skip_schema_validation:
            release.flags.append("--skip-schema-validation")
        rendered = helm.render(release, self.context, self.output)
        release.namespace = self.namespace  # objects that name none go to the destination's
        helm.add_rendered(rendered, release, self.output)

    def _add_value_files(self, release: helm.Release, given: HelmSettings, root: Path | None) -> None:
        """Follows `getResolvedValueFiles`: each file counts once, and at its own place if the list names it."""
        entries: list[tuple[Path | str, bool]] = []
        for index, written in enumerate(given.value_files):
            if written.startswith(("http://", "https://")) and self.context.options.fetch:
                entries.append((written, False))
            else:
                files = self._value_files(written, index, release, given, root)
                entries += [(file, is_glob(written)) for file in files]
        named = {file for file, is_matched in entries if not is_matched}
        for file in dict.fromkeys(file for file, is_matched in entries if not (is_matched and file in named)):
            if isinstance(file, str):
                release.flags.append(helm.values_flag(file))
            else:
                release.add_values_file(file, str(self.checkout.shown(file)), self.context, self.output)

    def _value_files(
        self, written: str, index: int, release: helm.Release, given: HelmSettings, root: Path | None
    ) -> list[Path]:
        field = self.field.at("helm", "valueFiles", index)
        try:
            files = [file for file in self._files(written, field, release.chart, root) if file.is_file()]
        except NotFollowed:
            case = "unknown-value/optional-file" if given.ignore_missing_value_files else "unknown-value/file"
            self.output.assumptions.append(assume(case, file=without_login(written)))
            release.is_partly_known = True
            return []
        if not files and not given.ignore_missing_value_files:
            raise self.pointer.error(field, f"there is no values file {written}", "write it from the chart's folder")
        return files

    def _files(self, written: str, field: Source, chart: Chart | None, root: Path | None) -> list[Path]:
        """`$name/path` starts from the root of the source of that `ref`, and any other path from the chart."""
        first, _, rest = written.partition("/")
        referenced = next((source for source in self.spec.sources if first == f"${source.ref}"), None)
        checkout, path = self.checkout, self._substituted(rest if referenced else written)
        if "://" in path or (chart is None and referenced is None):
            raise NotFollowed(assume("unknown-value/file", file=without_login(written)))
        if referenced:
            start = root = self._referenced_root(referenced, path, field)
        else:
            assert chart is not None
            start = as_folder(chart.path, self.context.workspace)
            if root is None:
                root, checkout = start, checkout.only(start)
        whole = checkout.inside(root, start, path, field)
        if not is_glob(path):
            return [whole]
        matches = matching(root if path.startswith("/") else start, path)
        return [checkout.inside(root, start, os.path.relpath(match, start), field) for match in matches]

    def _referenced_root(self, referenced: ApplicationSource, path: str, field: Source) -> Path:
        def root_with(known: str) -> Path:
            return git_root(self.pointer, referenced.repo_url, referenced.target_revision, known, field, self.output)

        # The file may be optional or a glob, and then its top folder has to do.
        for known in (fixed_part(path), path.removeprefix("./").partition("/")[0]):
            with suppress(NotFollowed, InputError):
                return root_with(known)
        return root_with(".")

    def _kustomize(self, root: Path, folder: Path) -> None:
        given = self.source.kustomize or KustomizeSettings()
        written = read_kustomization(folder)
        if not (given.force_common_labels or given.label_without_selector):
            self._refuse_set_twice("commonLabels", given.common_labels, written)
        if not given.force_common_annotations:
            self._refuse_set_twice("commonAnnotations", given.common_annotations, written)
        components = []
        for index, component in enumerate(given.components):
            path = self.checkout.inside(root, folder, component, self.field.at("kustomize", "components", index))
            if path.exists() or not given.ignore_missing_components:
                components.append(component)
        labels = {
            "pairs": {key: self._substituted(value) for key, value in given.common_labels.items()},
            "includeSelectors": not given.label_without_selector,
            "includeTemplates": given.label_include_templates,
        }
        changes = {
            "namePrefix": given.name_prefix,
            "nameSuffix": given.name_suffix,
            "namespace": given.namespace,
            "images": [_image(self._substituted(image)) for image in given.images],
            "replicas": [{"name": replica.name, "count": _count(replica.count)} for replica in given.replicas],
            "labels": [labels] if given.common_labels else [],
            "commonAnnotations": {
                key: self._substituted(value) if given.common_annotations_envsubst else value
                for key, value in given.common_annotations.items()
            },
            "patches": list(given.patches),
            "components": components,
        }
        changes = {key: value for key, value in changes.items() if value}
        # Whether files from outside the folder are allowed is a setting of Argo CD's, and presumably they are.
        fields = kustomize.with_changes(written, changes)
        built = kustomize.build(folder, fields, self.checkout, self.context, self.output, self.checkout.bound(root))
        origin = Origin("kustomize", str(self.checkout.shown(folder)), (), self.pointer.manifest.source)
        self.output.read_rendered(built, origin)

    def _refuse_set_twice(self, field: str, given: dict[str, str], kustomization: dict[str, Any]) -> None:
        """Argo CD runs `kustomize edit add`, which fails on a key that the file has."""
        for key in given:
            if descend(kustomization, (field, key)) is not None:
                message = f"Argo CD renders nothing, since the kustomization has {key} in its own {field}"
                fix = f"remove one of them, or set force{field[0].upper()}{field[1:]}"
                raise self.pointer.error(self.field.at("kustomize", field, key), message, fix)


def _is_dropped(key: str, settings: Any) -> bool:
    """Follows `NormalizeSource`: a tool with no setting is not chosen. A plugin is, and is then found by its rules."""
    if key not in _TOOLS or key == "plugin" or not isinstance(settings, dict):
        return False
    jsonnet = descend(settings, ("jsonnet",))
    return not any((settings | jsonnet | {"jsonnet": None} if isinstance(jsonnet, dict) else settings).values())


def merged(base: Any, patch: Any) -> Any:
    """A JSON merge patch."""
    if not isinstance(patch, dict):
        return patch
    result = dict(base) if isinstance(base, dict) else {}
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = merged(result.get(key), value)
    return result


def _count(count: int | str) -> int | str:
    return int(count) if isinstance(count, str) and re.fullmatch("[0-9]{1,9}", count) else count


def _image(written: str) -> dict[str, str]:
    """`old=new:tag`, `name:tag` or `name@digest`, as `kustomize edit set image` takes them."""
    old, _, new = written.rpartition("=")
    new, _, digest = new.partition("@")
    name, colon, tag = new.rpartition(":")
    if not colon or "/" in tag:
        name, tag = new, ""
    fields = {"name": old or name, "newName": name if old else "", "newTag": tag, "digest": digest}
    return {key: value for key, value in fields.items() if value}
