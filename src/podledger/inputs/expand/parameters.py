"""Fills an ApplicationSet's templates with the parameters of its generators."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import Any, TypeAlias

from podledger.inputs import programs
from podledger.inputs.expand.output import NotFollowed, first_mapping
from podledger.inputs.expand.pointer import Pointer
from podledger.inputs.expand.workspace import as_yaml
from podledger.model.finding import assume
from podledger.model.source import descend

Parameters: TypeAlias = dict[str, Any]
_ACTION = re.compile(r"\{\{(.*?)\}\}", re.DOTALL)
_FIELD = re.compile(r"\s*((?:\.[A-Za-z_]\w*)+)\s*")
_NORMALIZE = re.compile(r'"(?:[^"\\]|\\.)*"|(?<![.\w$])(normalize)\b')
_HELPERS = """\
{{- define "normalize" }}{{ regexReplaceAll "[^-a-z0-9.]" (lower .) "-" | trunc 253 | trimAll "-." }}{{ end }}
"""
_RESULT = """\
{{- $all := list }}
{{- range $parameters := .Values.sets }}{{ $texts := list }}
{{- range $index := until (int $.Values.count) }}
{{- $texts = append $texts (include (printf "text%d" $index) $parameters) }}
{{- end }}{{ $all = append $all $texts }}
{{- end }}
texts: {{ toJson $all }}
"""


class Templates:
    def __init__(self, is_go: bool, pointer: Pointer) -> None:
        self.is_go = is_go
        self._pointer = pointer

    def fill(self, template: Any, sets: list[Parameters]) -> list[Any]:
        """Once for each set. As in Argo CD, each string is a template of its own."""
        texts: list[str] = []

        def note(text: str) -> str:
            if "{{" in text and text not in texts:
                texts.append(text)
            return text

        _with_strings(template, note)
        filled = []
        for results in self._evaluate(texts, sets):
            by_text = dict(zip(texts, results, strict=True))
            filled.append(_with_strings(template, lambda text: by_text.get(text, text)))  # noqa: B023 (runs at once)
        return filled

    def _evaluate(self, texts: list[str], sets: list[Parameters]) -> list[list[str]]:
        if not self.is_go:
            return [[_with_tags(text, parameters) for text in texts] for parameters in sets]
        try:
            return [[_with_fields(text, parameters) for text in texts] for parameters in sets]
        except LookupError:
            return self._through_helm(texts, sets)

    def _through_helm(self, texts: list[str], sets: list[Parameters]) -> list[list[str]]:
        """Helm has the same template language and the same Sprig functions."""
        chart = self._pointer.context.workspace.new_folder()
        (chart / "templates").mkdir()
        (chart / "Chart.yaml").write_bytes(as_yaml({"apiVersion": "v2", "name": "template", "version": "1.0.0"}))
        (chart / "values.yaml").write_bytes(as_yaml({"sets": sets, "count": len(texts)}))
        definitions = [
            f'{{{{ define "text{index}" }}}}{_for_helm(text)}{{{{ end }}}}' for index, text in enumerate(texts)
        ]
        (chart / "templates/_texts.tpl").write_text(_HELPERS + "\n".join(definitions), "utf-8", "replace")
        (chart / "templates/result.yaml").write_text(_RESULT, "utf-8")
        try:
            printed = programs.helm("template", [str(chart)], self._pointer.manifest.source.file)
        except programs.ProgramFailed as failure:
            reason = failure.said.partition("\n\nUse --debug")[0].rpartition("): ")[2]
            raise NotFollowed(assume("not-followed/template", reason=" ".join(reason.split()))) from None
        return list(first_mapping(printed)["texts"])


def _for_helm(text: str) -> str:
    """`normalize` is Argo CD's own function."""

    def call(match: re.Match[str]) -> str:
        return 'include "normalize"' if match[1] else match[0]

    return _ACTION.sub(lambda action: _NORMALIZE.sub(call, action[0]), text)


def _with_tags(text: str, parameters: Parameters) -> str:
    """The older syntax, `{{path.basename}}`. A tag with no parameter stays."""
    return _ACTION.sub(lambda tag: str(parameters.get(tag[1].strip(), tag[0])), text)


def _with_fields(text: str, parameters: Parameters) -> str:
    """Go templates that only name text fields, as most do. Raises LookupError for any other."""

    def value(action: re.Match[str]) -> str:
        field = _FIELD.fullmatch(action[1])
        named = descend(parameters, tuple(field[1][1:].split("."))) if field else None
        if not isinstance(named, str):
            raise LookupError
        return named

    return _ACTION.sub(value, text)


def _with_strings(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {change(key): _with_strings(part, change) for key, part in value.items()}
    if isinstance(value, list):
        return [_with_strings(part, change) for part in value]
    return change(value) if isinstance(value, str) else value


def flattened(value: Any, name: str = "") -> Parameters:
    """Text by dotted names, as in `cluster.address`."""
    if not isinstance(value, dict | list):
        return {name: value if isinstance(value, str) else json.dumps(value)}
    flat: Parameters = {}
    for key, part in value.items() if isinstance(value, dict) else enumerate(value):
        flat |= flattened(part, f"{name}.{key}" if name else str(key))
    return flat
