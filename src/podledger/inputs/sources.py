"""What a SOURCE argument stands for: standard input, a file, a folder, a Helm chart or a Kustomize folder."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct

from podledger.inputs.collector import Collector
from podledger.inputs.files import read_stream
from podledger.model.errors import InputError, Problem, nearest
from podledger.model.inventory import Inventory
from podledger.model.source import Origin, Plain, Source, descend

_SUFFIXES = (".yaml", ".yml", ".json")
_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")


class ReadOptions(Struct, frozen=True, kw_only=True):
    namespace: str | None = None
    """For objects that name none."""
    values: Sequence[str] = ()
    settings: Sequence[str] = ()
    kube_version: str | None = None
    """The last three are for Helm."""
    kinds_without_pods: Sequence[str] | None = None
    """Default: those of podledger.toml."""


def read(sources: Iterable[str], options: ReadOptions) -> Inventory:
    """Raises one InputError with every problem of every source."""
    reader = Reader(options)
    for source in sources:
        reader.read(source)
    return reader.finish()


class Reader:
    def __init__(self, options: ReadOptions) -> None:
        self.collector = Collector(options.namespace or "default", options.kinds_without_pods)
        self._options = options
        self._seen: set[str] = set()
        self._charts = 0

    def finish(self) -> Inventory:
        if (self._options.values or self._options.settings) and not self._charts and not self.collector.problems:
            raise InputError("--values and --set are for a Helm chart, and no source is one", "name the chart's folder")
        return self.collector.finish()

    def read(self, source: str) -> None:
        path = Path(source)
        if source == "-":
            if self._is_new("-"):
                self._read_pipe(sys.stdin.buffer if sys.stdin else io.BytesIO(), "<stdin>")
        elif source.startswith(("http://", "https://", "oci://")):
            self.collector.problems.append(Problem("podledger fetches nothing", "download it, or pipe it in", source))
        elif not source or not os.path.exists(source):  # noqa: PTH110 (Path.exists raises on a name that is too long)
            self.collector.problems.append(_missing(path))
        elif path.name in ("Chart.yaml", *_KUSTOMIZATIONS):
            self._guarded(path.parent, lenient=False)
        else:
            self._guarded(path, lenient=False)

    def _read_pipe(self, stream: BinaryIO, name: str) -> None:
        """An empty pipe most likely means that the program before it failed."""
        collector = self.collector
        before = (collector.documents, len(collector.problems))
        read_stream(stream, name, collector)
        if before == (collector.documents, len(collector.problems)):
            collector.problems.append(
                Problem(
                    "no Kubernetes object came in",
                    "check the command that writes to it, or name a file or --cluster",
                    name,
                )
            )

    def _guarded(self, path: Path, lenient: bool) -> None:
        try:
            if self._is_new(os.path.realpath(path)):
                self._read_path(path, lenient)
        except InputError as error:
            self.collector.problems += error.problems
        except OSError as error:
            file = str(error.filename or path)
            self.collector.problems.append(
                Problem(f"cannot be read: {error.strerror}", "check its permissions and links", file)
            )

    def _is_new(self, identity: str) -> bool:
        new = identity not in self._seen
        self._seen.add(identity)
        return new

    def _read_path(self, path: Path, lenient: bool) -> None:
        options = self._options
        if path.suffix == ".tgz" or (path / "Chart.yaml").is_file():
            from podledger.inputs.programs import helm_template

            self._charts += 1
            rendered = helm_template(path, options.values, options.settings, options.namespace, options.kube_version)
            self._read_rendered(rendered, Origin("helm", str(path), tuple(options.values)))
        elif _kustomization(path):
            from podledger.inputs.programs import kustomize

            self._read_rendered(kustomize(path), Origin("kustomize", str(path)))
        elif path.is_dir():
            found = list(self._walk(path))
            used = {base for part in found for base in _bases(part)}
            for part in found:
                if os.path.realpath(part) in used:
                    self.collector.skip(
                        Source(Plain(str(part))), "it is counted through the kustomization that uses it"
                    )
                else:
                    self._guarded(part, lenient=True)
        else:
            with path.open("rb") as stream:
                if path.is_file():
                    read_stream(stream, str(path), self.collector, lenient)
                else:
                    self._read_pipe(stream, str(path))

    def _read_rendered(self, rendered: bytes, origin: Origin) -> None:
        self.collector.origin = origin
        try:
            read_stream(io.BytesIO(rendered), origin.path, self.collector)
        finally:
            self.collector.origin = None

    def _walk(self, folder: Path) -> Iterator[Path]:
        """Manifest files, charts and Kustomize folders, by name. Hidden entries are left out."""
        for path in sorted(folder.iterdir()):
            if path.name.startswith(".") or path.name == "node_modules":
                continue
            if not path.is_dir():
                if path.suffix.lower() in _SUFFIXES and not path.is_fifo():
                    yield path
            elif (path / "Chart.yaml").is_file() or _kustomization(path):
                yield path
            elif self._is_new(os.path.realpath(path)):
                yield from self._walk(path)


def _kustomization(folder: Path) -> Path | None:
    return next((folder / name for name in _KUSTOMIZATIONS if (folder / name).is_file()), None)


def _bases(folder: Path) -> Iterator[str]:
    """What a Kustomize folder builds on, which would otherwise be counted a second time."""
    if (file := _kustomization(folder)) is None:
        return
    import yaml

    from podledger.inputs.yaml_values import YamlError, build

    try:
        root = build(file.read_text("utf-8-sig", "replace"))[0]
    except (YamlError, yaml.YAMLError):
        return  # kubectl says what is wrong with it
    for key in ("resources", "bases", "components"):
        if isinstance(entries := descend(root, (key,)), list):
            yield from (os.path.realpath(folder / entry) for entry in entries if isinstance(entry, str))


def _missing(path: Path) -> Problem:
    try:
        guess = nearest(path.name, (sibling.name for sibling in path.parent.iterdir()))
    except OSError:
        guess = None
    fix = f"did you mean {path.parent / guess}?" if guess else "check the path"
    return Problem("no such file or folder", fix, str(path))
