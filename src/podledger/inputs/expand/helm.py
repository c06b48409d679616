"""Helm: renders a chart as it would be installed on the target."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from podledger.inputs import api_versions, programs
from podledger.inputs.expand.chart_questions import Questions, questions_of
from podledger.inputs.expand.charts import Chart, chart_definition, copied
from podledger.inputs.expand.dependencies import Supplied, with_dependencies
from podledger.inputs.expand.output import NotFollowed, Output, documents, first_mapping
from podledger.inputs.expand.releases import installed_release
from podledger.inputs.expand.unknown import PLACEHOLDER, may_bear, settle, unknown_value, without_unknown_figures
from podledger.inputs.expand.workspace import Context, as_yaml
from podledger.inputs.feeds import small_text
from podledger.inputs.folders import real
from podledger.model.errors import InputError
from podledger.model.finding import assume
from podledger.model.source import FieldPath, Origin, Source
from podledger.model.target import DEFAULT_VERSION


class Release(Struct, kw_only=True):
    """One `helm template`."""

    chart: Chart
    name: str | None = None
    namespace: str | None = None
    flags: list[str] = []
    values: list[str | Source] = []
    """Where the values among the flags were written."""
    declared_by: Source | None = None
    kube_version: str | None = None
    api_versions: Sequence[str] = ()
    """These two beat the target's."""
    is_partly_known: bool = False
    """Some of its values are missing or are placeholders, so a failure need not be the chart's fault."""

    @property
    def origin(self) -> Origin:
        return Origin("helm", self.chart.shown, tuple(self.values), self.declared_by)

    def add_values_file(self, file: Path, shown: str, context: Context, output: Output) -> None:
        output.used.add(real(file))
        if "ENC[AES256_GCM," in (small_text(file) or ""):
            values = {key: value for key, value in first_mapping(file).items() if key != "sops"}
            self.add_values(values, shown, context, output)
        else:
            self.flags.append(values_flag(file))
            self.values.append(shown)

    def add_values(self, values: Any, written: str | Source, context: Context, output: Output) -> None:
        before = len(output.assumptions)
        content = as_yaml(without_unknown_figures(values, output.assumptions, is_values=True))
        if len(output.assumptions) > before or PLACEHOLDER.search(content.decode()):
            self.is_partly_known = True
        self.flags.append(values_flag(context.workspace.file(content)))
        self.values.append(written)

    def may_set(self, path: FieldPath, text: str, output: Output) -> bool:
        """For one value of `--set`. It is left out if a figure may depend on it and it is not known."""
        unknown = PLACEHOLDER.search(text)
        if unknown is None:
            return True
        self.is_partly_known = True
        if unknown[1] == "hidden" or not may_bear(path, unknown[0] == text):
            return True
        output.assumptions.append(unknown_value(unknown, path))
        return False


def values_flag(file: Path | str) -> str:
    """Helm reads this flag as a line of CSV."""
    name = str(file)
    if Path(name).is_file() and re.search(r'[,"\n]', name):
        name = '"' + name.replace('"', '""') + '"'
    return f"--values={name}"


def expand_chart(path: Path, context: Context, output: Output) -> None:
    """A chart that nothing points to, with the options of the command line."""
    if path.is_dir() and chart_definition(path).get("type") == "library":
        output.skip(path, "a library chart installs nothing")
        return
    options = context.options
    release = Release(chart=Chart(path, str(path)), name=options.release, namespace=options.namespace)
    for file in options.values:
        if Path(file).is_file():
            release.add_values_file(Path(file), file, context, output)
        else:
            release.flags.append(values_flag(file))
    settings = {
        "set": options.settings,
        "set-string": options.string_settings,
        "set-json": options.json_settings,
        "set-file": options.file_settings,
    }
    for flag, given in settings.items():
        release.flags += [f"--{flag}={setting}" for setting in given]
    if release.name is None:

        def render_as(name: str | None, namespace: str | None) -> list[Any]:
            return documents(render(replace(release, name=name, namespace=namespace), context, Output("")))

        if installed := installed_release(str(path), release.namespace, render_as, context.state, output):
            release.namespace, release.name = installed
    add_rendered(render(release, context, output), release, output)


def add_rendered(rendered: bytes, release: Release, output: Output) -> None:
    output.namespace = release.namespace or "default"
    for manifest in output.read_rendered(rendered, release.origin):
        if release.is_partly_known:
            settle(manifest, output)


def render(release: Release, context: Context, output: Output) -> bytes:
    workspace, shown = context.workspace, release.chart.shown
    output.used.add(real(release.chart.path))
    supplied, remarks = workspace.once(("prepared", release.chart), lambda: _prepared(release.chart, context))
    output.used |= remarks.used
    output.assumptions += remarks.assumptions
    arguments = [*_target_flags(release, context), *map(values_flag, release.chart.defaults), *release.flags]
    questions = workspace.once(("questions", supplied.path), lambda: questions_of(supplied.path))
    if questions.has_remote_schema and not context.options.fetch:
        arguments.append("--skip-schema-validation")
        output.assumptions.append(assume("helm-schema", chart=shown))
    if release.namespace:
        arguments.append(f"--namespace={release.namespace}")
    arguments += ["--", *filter(None, [release.name]), str(supplied.path.absolute())]
    try:
        rendered = workspace.once(("helm", *arguments), lambda: programs.helm("template", arguments, shown))
    except programs.ProgramFailed as failure:
        # The chart's own templates may include those of a dependency.
        if supplied.lacking and re.search(r"no template|not defined|nil pointer", failure.said):
            first, *others = supplied.lacking.values()
            output.assumptions += others
            raise NotFollowed(first) from None
        if questions.has_remote_schema and "unknown flag: --skip-schema-validation" in failure.said:  # before 3.16
            raise NotFollowed(assume("not-followed/schema", chart=shown)) from None
        if release.is_partly_known:
            raise NotFollowed(assume("not-followed/values", chart=shown, reason=failure.said)) from None
        raise InputError([failure.problem(shown)]) from None
    output.assumptions += [assumption for key, assumption in supplied.lacking.items() if key.encode() in rendered]
    _note_questions(questions, release, context, output)
    return rendered


def _prepared(chart: Chart, context: Context) -> tuple[Supplied, Output]:
    remarks = Output("")
    supplied = with_dependencies(chart.path, context, remarks)
    if chart.defaults:
        supplied = supplied._replace(path=copied(supplied.path, context.workspace))
        (supplied.path / "values.yaml").unlink(missing_ok=True)
    return supplied, remarks


def _target_flags(release: Release, context: Context) -> list[str]:
    options, state = context.options, context.state
    version = release.kube_version or options.kube_version or state.server_version or DEFAULT_VERSION
    if state.server_version and _minor(version) == _minor(state.server_version):
        version = max(version, state.server_version, key=lambda text: text.count("."))
    served = {*api_versions.built_in(_minor(version)), *(state.api_versions or ())}
    served.update(release.api_versions, options.api_versions)
    return [f"--kube-version={version}", *(f"--api-versions={name}" for name in sorted(served))]


def _minor(version: str) -> int:
    match = re.match(r"v?1\.([0-9]{1,3})", version)
    return int(match[1]) if match else 0


def _note_questions(questions: Questions, release: Release, context: Context, output: Output) -> None:
    if questions.looked_up == {"Secret"}:
        output.assumptions.append(assume("helm-lookup/secrets", chart=release.chart.shown))
    elif questions.looked_up:
        output.assumptions.append(assume("helm-lookup/objects", chart=release.chart.shown))
    given = {name.partition("/")[0] for name in (*release.api_versions, *context.options.api_versions)}
    if context.state.api_versions is None and (unknown := questions.api_groups - given):
        output.assumptions.append(assume("helm-api-versions", groups=tuple(sorted(unknown))))
