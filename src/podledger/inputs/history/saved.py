"""The file that `--save` writes and `--load` reads. Every later podledger opens it."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, TypeAlias

import msgspec
import numpy as np
from msgspec import Meta, Struct

from podledger.inputs.files import encoding_of
from podledger.inputs.whole_files import replace_files
from podledger.model.errors import InputError, Problem
from podledger.model.history import (
    BUCKETS,
    RESOURCES,
    SLOTS_PER_PERIOD,
    ContainerHistory,
    History,
    OverheadSource,
    PodOverhead,
    Scope,
    Series,
    Window,
)
from podledger.model.meta import Ref

HistoryReader: TypeAlias = Callable[[Scope], History]

FORMAT_VERSION = 1
_START = re.compile(r'\s*\{\s*"podledgerHistory"\s*:\s*([0-9]{1,9})')
_Count: TypeAlias = Annotated[int, Meta(ge=0, lt=2**31)]
_Amount: TypeAlias = Annotated[float, Meta(ge=0, le=1e30)]


class _Record(Struct, rename="camel", omit_defaults=True):
    pass


class _Series(_Record):
    first: _Count
    last: _Count
    cells: list[_Count]
    counts: list[_Count]
    peaks: list[_Amount]
    sums: list[_Amount]
    samples: list[_Count]


class _Container(_Record):
    kind: str
    namespace: str
    workload: str
    name: str
    pods: _Count
    series: dict[str, msgspec.Raw]
    """Each is a `_Series`. They are converted one by one, since lists take many times the room of arrays."""
    killed_pods: _Count = 0
    killed_at: _Amount | None = None


class _Overhead(_Record):
    runtime_class: str
    resource: str
    amount: _Amount
    source: OverheadSource


class _File(_Record):
    podledger_history: int
    origin: str
    end: Annotated[int, Meta(ge=10**8, le=2 * 10**11)]
    steps: Annotated[int, Meta(ge=1, le=200_000)]
    namespaces: tuple[str, ...]
    missing: list[str]
    guessed: list[Ref]
    gaps: list[str]
    containers: list[_Container]
    overheads: list[_Overhead]
    systems: dict[str, dict[str, msgspec.Raw]]


def loading(name: str) -> HistoryReader:
    history = load_history(name)
    return lambda scope: history


def saving(read: HistoryReader, name: str) -> HistoryReader:
    """The destination is checked at once, since reading may take minutes."""
    _check_destination(name)

    def read_and_save(scope: Scope) -> History:
        history = read(scope)
        save_history(history, name)
        return history

    return read_and_save


def _check_destination(name: str) -> None:
    """Only an earlier history is ever replaced."""
    path = Path(name)
    try:
        if not path.resolve().parent.is_dir():
            raise InputError([Problem("its folder does not exist", "create the folder first", name)])
        if path.exists() and not (path.is_file() and _starts_as_history(path)):
            message = "this exists and is no saved history, so it is left alone"
            raise InputError([Problem(message, "name a new file", name)])
    except OSError as error:
        raise InputError([Problem(f"cannot be written: {error.strerror}", "check the path", name)]) from None


def _starts_as_history(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(256)
    return _START.match(head.decode(encoding_of(head), "replace")) is not None


def save_history(history: History, name: str) -> None:
    _check_destination(name)
    containers = []
    for workload in sorted(history.workloads):
        for container, seen in sorted(history.workloads[workload].items()):
            names = (workload.kind, workload.namespace or "", workload.name, container)
            containers.append(_Container(*names, seen.pods, _packed(seen.series), seen.killed_pods, seen.killed_at))
    file = _File(
        podledger_history=FORMAT_VERSION,
        origin=history.origin,
        end=history.window.end,
        steps=history.window.steps,
        namespaces=history.namespaces,
        missing=history.missing,
        guessed=history.guessed,
        gaps=history.gaps,
        containers=containers,
        overheads=[
            _Overhead(each.runtime_class, each.resource, each.amount, each.source) for each in history.overheads
        ],
        systems={node: _packed(history.systems[node]) for node in sorted(history.systems)},
    )
    replace_files({name: msgspec.json.encode(file) + b"\n"})


def _packed(by_resource: dict[str, Series]) -> dict[str, msgspec.Raw]:
    packed = {}
    for resource, series in sorted(by_resource.items()):
        record = _Series(
            first=series.first,
            last=series.last,
            cells=series.histogram.cells.tolist(),
            counts=series.histogram.counts.tolist(),
            peaks=series.peaks.tolist(),
            sums=series.sums.round(6).tolist(),
            samples=series.slot_samples.tolist(),
        )
        packed[resource] = msgspec.Raw(msgspec.json.encode(record))
    return packed


def load_history(name: str) -> History:
    fix = "give a file that podledger rightsize --save wrote"
    try:
        data = Path(name).read_bytes()
    except OSError as error:
        raise InputError([Problem(f"cannot be read: {error.strerror}", fix, name)]) from None
    text = data.decode(encoding_of(data), "replace")
    start = _START.match(text)
    if start is None:
        raise InputError([Problem("this is no saved history", fix, name)])
    if int(start[1]) > FORMAT_VERSION:
        message = f"this history has format {start[1]}, and this podledger reads formats up to {FORMAT_VERSION}"
        raise InputError([Problem(message, "upgrade podledger, or save the history again", name)])
    try:
        return _history(msgspec.json.decode(text, type=_File))
    except (ValueError, RecursionError) as error:
        raise InputError([Problem(f"this history is damaged: {error}", "save it again", name)]) from None


def _history(file: _File) -> History:
    window = Window(file.end, file.steps)
    history = History(window, file.origin, file.namespaces, missing=file.missing, guessed=file.guessed, gaps=file.gaps)
    for each in file.containers:
        containers = history.workloads.setdefault(Ref(each.kind, each.namespace, each.workload), {})
        series = _unpacked(each.series, window)
        containers[each.name] = ContainerHistory(series, each.pods, each.killed_pods, each.killed_at)
    history.overheads = [PodOverhead(o.runtime_class, o.resource, o.amount, o.source) for o in file.overheads]
    history.systems = {node: _unpacked(packed, window) for node, packed in file.systems.items()}
    return history


def _unpacked(packed: dict[str, msgspec.Raw], window: Window) -> dict[str, Series]:
    by_resource = {}
    for resource in RESOURCES:
        if resource not in packed:
            continue
        record = msgspec.json.decode(packed[resource], type=_Series)
        has_slots = len(record.peaks) == len(record.sums) == len(record.samples) == window.slots
        has_cells = 0 < len(record.cells) == len(record.counts)
        if not (has_slots and has_cells and any(record.samples) and record.first <= record.last < window.steps):
            raise ValueError("a series has the wrong length")
        series = by_resource[resource] = Series(window)
        series.histogram.add_cells(np.array(record.cells), np.array(record.counts))
        series.peaks, series.sums = np.array(record.peaks), np.array(record.sums)
        series.slot_samples, series.first, series.last = np.array(record.samples), record.first, record.last
        _check_counts(series)
    return by_resource


def _check_counts(series: Series) -> None:
    by_slots = np.bincount(np.arange(series.window.slots) // SLOTS_PER_PERIOD, series.slot_samples)
    by_cells = np.bincount(series.histogram.cells // BUCKETS, series.histogram.counts, len(by_slots))
    if not np.array_equal(by_slots, by_cells):
        raise ValueError("the counts of a series disagree")
