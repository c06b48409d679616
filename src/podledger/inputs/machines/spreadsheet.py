"""A table of machine types, as a person types it or a spreadsheet saves it."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from fractions import Fraction
from itertools import islice
from typing import Any, NamedTuple
from unicodedata import normalize

from podledger.inputs.machines.cells import CellError, Numbers, cores, decimal_marks, price_unit, size
from podledger.inputs.machines.node_labels import label_value
from podledger.model.errors import InputError, Problem, nearest
from podledger.model.finding import Assumption, Fact, assume
from podledger.model.machine import Machine
from podledger.model.machine_type import ARCH, OS, REGION, ZONE, Catalogue, MachineType, Period
from podledger.model.node import Taint
from podledger.model.quantity import MI, TI, human

_SPELLINGS = {
    "name": "(?:machine|instance)(?: ?type| name)?|(?:api )?name|type|flavou?r|sku",
    "cpu": "v?cpus?(?: cores| count)?|cores?",
    "memory": "memory|mem|ram|instance memory",
    "price": "(?:(?:hourly|daily|monthly|yearly|annual) )?(?:price|cost)",
    "max pods": "max ?pods|pods",
    "eni pods": "eni ?pods",
    "left out": "left out",
    "storage": "(?:ephemeral ?)?storage|disk(?: size)?",
    "gpu": "gpus?(?: count)?",
    "extended resources": "extended(?: ?resources?)?",
    "labels": "labels?",
    "taints": "taints?",
    "zone": "(?:availability )?zones?",
}
_LABEL_SPELLINGS = {
    ARCH: r"(?:(?:cpu|processor|supported) ?)?arch(?:itectures?)?(?: ?type)?|isa|beta\.kubernetes\.io/arch",
    OS: r"os(?: ?type)?|operating ?system|beta\.kubernetes\.io/os",
    REGION: "region",
}
_MAY_BEAR_ON_PLACEMENT = re.compile(
    r"\b(?:arch|os\b|platform|gpu|tpu|accelerator|spot|preemptible|capacity|lifecycle|(?:node ?)?(?:pool|group|label|"
    r"selector|taint)|zone|huge ?pages?|pods|max|quota|limit|reserved\b|allocatable)",
    re.IGNORECASE,
)
_REQUIRED = ("name", "cpu", "memory")
_NUMERIC = ("cpu", "memory", "price", "storage")
_HEADER_FIX = "start the table with the row name,cpu,memory,price"
_UNIT = r"[kmgt]i?b?|bytes|m|millicores|cores|v?cpus?|count"
_KEY = r"[A-Za-z0-9][-A-Za-z0-9_./]*"
_BLANK = ("", "-", "–", "—", "n/a", "na", "none", "null")
_TOTALS = r"(?:grand |sub ?)?(?:totals?|sum|summe|gesamt|average)\s*:?"
_MOST_TITLE_ROWS = 50
_MOST_GI_PER_CORE = 64

Row = tuple[int, list[str]]


class _Column(NamedTuple):
    title: str
    meaning: str
    """A key of `_SPELLINGS`, `resource` or `label`; empty if the column is not understood."""
    detail: str = ""
    """The unit, or the name of the resource or label."""


def _words(title: str) -> str:
    return " ".join(re.sub(r"[-_()\[\],:*]", " ", title).split())


def _column(title: str) -> _Column:
    for label, spelling in _LABEL_SPELLINGS.items():
        if re.fullmatch(spelling, _words(title), re.IGNORECASE):
            return _Column(title, "label", label)
    if title.lower() == ZONE:
        return _Column(title, "zone")
    if match := re.fullmatch(rf"label:\s*({_KEY})|((?:[-a-z.]+\.)?kubernetes\.io/{_KEY})", title, re.IGNORECASE):
        return _Column(title, "label", match[1] or match[2].lower())
    if match := re.fullmatch(r"hugepages-([0-9]+)([kmg])i", title.lower()):
        return _Column(title, "resource", f"hugepages-{match[1]}{match[2].upper()}i")
    if re.fullmatch(rf"[-a-z0-9]+(?:\.[-a-z0-9]+)+/{_KEY}", title, re.IGNORECASE):
        return _Column(title, "resource", title.lower() if title.isupper() or title.istitle() else title)
    words = _words(title)
    for meaning, spelling in _SPELLINGS.items():
        if match := re.fullmatch(rf"(?:{spelling}) ?(?:in )?(.*)", words, re.IGNORECASE):
            if meaning == "price" and not price_unit(match[1])[2]:
                return _Column(title, meaning, re.sub("(?i)price|cost", " ", words))
            unit = match[1].replace(" ", "")
            if not unit or (meaning in _NUMERIC and re.fullmatch(_UNIT, unit, re.IGNORECASE)):
                return _Column(title, meaning, unit)
    currency, _, others = price_unit(words)
    return _Column(title, "price", words) if currency and not others else _Column(title, "")


def _rows(text: str, delimiter: str, file: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            # Spreadsheets write other kinds of space and apostrophe, and ="4" to keep a number as text.
            cleaned = [" ".join(re.sub("[\ufeff\u200b]", "", cell).replace("’", "'").split()) for cell in cells]
            cleaned = [re.sub(r"""^="(.*)"$|^'""", r"\1", cell) for cell in cleaned]
            if any(cleaned) and not cleaned[0].startswith("#"):
                yield line, cleaned
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError([Problem(f"this is not CSV: {error}", "check the quotation marks", file, line)]) from None


def _find_header(text: str, file: str) -> tuple[str, int, list[_Column]]:
    """The delimiter, and the first row that names the required columns. Rows above it are titles."""
    best: tuple[int, int | None, list[str]] = (0, None, [])
    for delimiter in ",;\t|":
        for line, cells in islice(_rows(text, delimiter, file), _MOST_TITLE_ROWS):
            columns = [_column(cell) for cell in cells[:500]]
            missing = [name for name in _REQUIRED if all(column.meaning != name for column in columns)]
            if not missing:
                return delimiter, line, columns
            if len(_REQUIRED) - len(missing) > best[0]:
                best = (len(_REQUIRED) - len(missing), line, missing)
    message = f"the header has no column {' or '.join(best[2])}" if best[0] else "no row names the columns"
    fix = "Nodes go after --state, and --machines takes a CSV" if re.search(r"(?m)^kind:", text) else _HEADER_FIX
    raise InputError([Problem(message, fix, file, best[1])])


def read_csv(text: str, file: str) -> Catalogue:
    text = normalize("NFKC", text)
    delimiter, header_line, columns = _find_header(text, file)
    rows = [row for row in _rows(text, delimiter, file) if row[0] > header_line]
    units = dict(zip(columns, rows[0][1], strict=False)) if rows else {}
    if units and not any(re.search("[0-9]" if c.meaning != "name" else r"\w", cell) for c, cell in units.items()):
        # A second header row, with the units.
        found = {c: cell.strip("()[]-") for c, cell in units.items() if c.meaning in _NUMERIC}
        columns, rows = [c._replace(detail=found.get(c) or c.detail) for c in columns], rows[1:]
    table = _Table(file, header_line, columns, rows, delimiter)
    if table.problems:
        raise InputError(table.problems)
    return Catalogue(
        [found for _, found in table.types], list(dict.fromkeys(table.assumed)), table.currency, table.period
    )


class _Table:
    def __init__(self, file: str, header_line: int, columns: list[_Column], rows: list[Row], delimiter: str) -> None:
        self.file, self.columns = file, columns
        self.problems: list[Problem] = []
        self.assumed: list[Assumption] = []
        self.types: list[tuple[int, MachineType]] = []
        self.currency = ""
        self.period: Period | None = None
        self._named: dict[str, list[tuple[int, MachineType]]] = {}
        pairs = [pair for _, cells in rows for pair in zip(columns, cells, strict=False)]
        marks = {
            meaning: decimal_marks(cell for column, cell in pairs if column.meaning == meaning)
            for meaning in (*_NUMERIC, "count")
        }
        of_the_table = {mark for meaning in _NUMERIC for mark in marks[meaning]}
        self._numbers = {meaning: Numbers(own or of_the_table, delimiter) for meaning, own in marks.items()}
        self._check_header(header_line)
        for line, cells in [] if self.problems else rows:
            self._row(line, cells)
        self._check_prices()

    def _check_header(self, line: int) -> None:
        seen: dict[tuple[str, str], str] = {}
        ignored = []
        is_priced = any(column.meaning == "price" for column in self.columns)
        for title, meaning, detail in self.columns:
            key = (meaning, detail if meaning in ("resource", "label") else "")
            if meaning and key in seen:
                message = f'the columns "{seen[key]}" and "{title}" say the same thing'
                self.problems.append(Problem(message, "keep one", self.file, line))
            seen[key] = title
            if title and not meaning:
                is_price = not is_priced and re.search("price|cost", title, re.IGNORECASE)
                guess = "price" if is_price else nearest(title, _SPELLINGS, 0.8)
                if guess and all(column.meaning != guess for column in self.columns):
                    fix = f"name it {guess} if that is what it holds, or else take it out"
                    self.problems.append(Problem(f'the column "{title}" is not understood', fix, self.file, line))
                ignored.append(title)
        self._name_unread(ignored)

    def _name_unread(self, titles: list[str]) -> None:
        has_arch = any(column.detail == ARCH for column in self.columns)
        bearing, others = [], []
        for title in titles:
            tells_arch = not has_arch and re.search("processor|cpu", title, re.IGNORECASE)
            is_price = re.search("price|cost", title, re.IGNORECASE)
            is_misspelt = nearest(title.lower(), ("arch", "architecture", "region"), 0.75)
            if not is_price and (tells_arch or is_misspelt or _MAY_BEAR_ON_PLACEMENT.search(_words(title))):
                bearing.append(title)
            else:
                others.append(title)
        if bearing:
            self._assume("machine-details/placement-columns", file=self.file, columns=tuple(bearing))
        if others:
            self._assume("machine-details/columns", file=self.file, columns=tuple(others))

    def _assume(self, case: str, **facts: Fact) -> None:
        self.assumed.append(assume(case, **facts))

    def _row(self, line: int, cells: list[str]) -> None:
        if cells == [column.title for column in self.columns]:
            return
        given = [(c, cell) for c, cell in zip(self.columns, cells, strict=False) if cell.lower() not in _BLANK]
        meanings = {column.meaning: cell for column, cell in given}
        is_remark = len(given) == 1 and not meanings.keys() & {"cpu", "memory"}
        if is_remark or (given and re.fullmatch(_TOTALS, given[0][1], re.IGNORECASE)):
            self.assumed.append(
                assume("machines-left-out/remark", line=str(line), file=self.file, text=given[0][1][:40])
            )
            return
        before = len(self.problems)
        if any(cell for index, cell in enumerate(cells) if index >= len(self.columns)):
            fix = "put quotation marks around a cell that holds a comma, such as a decimal comma or several labels"
            self.problems.append(Problem("this row has more cells than the header", fix, self.file, line))
            return
        for name in _REQUIRED:
            if name not in meanings:
                self.problems.append(Problem("this cell is empty", f"give the machine's {name}", self.file, line, name))
        fields: dict[str, Any] = {"extended": {}, "labels": {}}
        for column, cell in sorted(given, key=lambda pair: pair[0].meaning != "cpu"):
            try:
                self._cell(column, cell, fields)
            except CellError as error:
                self.problems.append(Problem(error.message, error.fix, self.file, line, column.title))
        if len(self.problems) == before:
            own = {name: fields.pop(name) for name in Machine.__struct_fields__ if name in fields}
            self._keep(line, MachineType(machine=Machine(**own), **fields))

    def _cell(self, column: _Column, cell: str, fields: dict[str, Any]) -> None:
        parts = re.findall(r"[^\s,;|]+", re.sub(r"\s*([=:])\s*", r"\1", cell))
        match column.meaning:
            case "name":
                fields["name"] = cell
            case "cpu":
                value, unit = self._numbers["cpu"].read(cell)
                fields["cpu"] = _within("cpu", cores(value, unit or column.detail), 10, 10_000_000)
            case "memory":
                milli = self._size(cell, column.detail or self._evident_unit(cell, fields.get("cpu", 0)), "memory")
                fields["memory"] = _within("memory", milli, 64 * MI, 1024 * TI)
            case "storage":
                milli = self._size(cell, column.detail, "storage")
                fields["ephemeral_storage"] = _within("storage", milli, MI, 1024 * TI)
            case "price":
                fields["price"] = self._price(cell, column.detail)
            case "max pods":
                fields["max_pods"] = _within("pods", self._amount("pods", cell), 1000, 100_000_000) // 1000
            case "eni pods":
                fields["eni_pods"] = _within("pods", self._amount("pods", cell), 1000, 100_000_000) // 1000
            case "left out":
                fields["left_out"] = cell
            case "gpu" | "resource":
                if column.meaning == "resource" and not re.match("[-+.0-9]", cell):
                    fix = f'write one, such as 2; for a node label, name the column "label:{column.detail}"'
                    raise CellError(f'"{cell}" is not a whole number', fix)
                fields["extended"] |= self._resource(column.detail or "nvidia.com/gpu", cell)
                if column.meaning == "gpu":
                    self._assume("machine-details/gpu-column", column=column.title)
            case "extended resources":
                for part in parts:
                    name, amount = _parsed(part, rf"({_KEY})[=:](.+)", "nvidia.com/gpu=1")
                    if _column(name).meaning != "resource":
                        raise CellError(f'"{name}" is no extended resource', "write it with its domain: nvidia.com/gpu")
                    fields["extended"] |= self._resource(name, amount)
            case "labels":
                for part in parts:
                    self._label(fields["labels"], *_parsed(part, rf"({_KEY})=([-\w.]*)", "pool=batch"))
                if ZONE in fields["labels"]:
                    fields.setdefault("zones", (fields["labels"].pop(ZONE),))
            case "label":
                self._label(fields["labels"], column.detail, cell)
            case "taints":
                fields["taints"] = tuple(map(_taint, parts))
            case "zone":
                fields["zones"] = tuple(dict.fromkeys(parts))

    def _label(self, labels: dict[str, str], key: str, cell: str) -> None:
        value = label_value(key, cell)
        if labels.setdefault(key, value) != value:
            raise CellError(f"{key} is given as both {labels[key]} and {value}", "keep one")
        if (key, value) == (OS, "windows"):
            self._assume("machine-details/windows")

    def _evident_unit(self, cell: str, cpu: int) -> str:
        """A bare number is Gi if, read as Mi, it would be too little for any machine with that many cores."""
        value, unit = self._numbers["memory"].read(cell)
        if unit or value * 1000 > _MOST_GI_PER_CORE * cpu:
            return ""
        self._assume("machine-details/no-unit")
        return "Gi"

    def _size(self, cell: str, header_unit: str, what: str) -> int:
        value, unit = self._numbers[what if what in _NUMERIC else "memory"].read(cell)
        unit = unit or header_unit
        if re.fullmatch("[kmgt]b", unit.lower()):
            self._assume("machine-details/unit", written=unit.upper(), what=what, unit=f"{unit[0].upper()}i")
        return size(value, unit, what)

    def _amount(self, resource: str, cell: str) -> int:
        if resource.startswith("hugepages-"):
            return 0 if cell == "0" else _within(resource, self._size(cell, "", resource), 0, 1024 * TI)
        value, unit = self._numbers["count"].read(cell)
        if unit or value.denominator != 1:
            raise CellError(f'"{cell}" is not a whole number', "write one, such as 2")
        return _within(resource, int(value) * 1000, 0, 10**15)

    def _resource(self, resource: str, cell: str) -> dict[str, int]:
        milli = self._amount(resource, cell)
        return {resource: milli} if milli else {}

    def _price(self, cell: str, header_unit: str) -> Fraction:
        value, unit = self._numbers["price"].read(cell)
        currency, period, others = price_unit(unit)
        if others:
            raise CellError(f'"{cell}" is not a price', "write a number, such as 0.096 or $0.096")
        if not Fraction(1, 10**9) <= value <= 10**12:
            raise CellError(f"a price of {cell} cannot be right", "write what one such machine costs, above zero")
        header_currency, header_period, _ = price_unit(header_unit)
        currency, period = currency or header_currency, period or header_period
        for new, old in ((currency, self.currency), (period, self.period)):
            if new and old and new != old:
                raise CellError(f"this price is in {new}, and an earlier one in {old}", "give all in the same unit")
        self.currency, self.period = self.currency or currency, self.period or period
        return value

    def _keep(self, line: int, found: MachineType) -> None:
        earlier = self._named.setdefault(found.name, [])
        for other_line, other in earlier:
            if other == found:
                return
            if not (found.zones and other.zones) or set(found.zones) & set(other.zones):
                message = f'"{found.name}" is on line {other_line} too, with other figures'
                self.problems.append(Problem(message, "give each its own name or zone", self.file, line))
                return
        earlier.append((line, found))
        self.types.append((line, found))

    def _check_prices(self) -> None:
        prices = [found.price for _, found in self.types if found.price is not None]
        cheapest = min(prices, default=0)
        for line, found in self.types if prices else ():
            if found.price is None:
                fix = "give its price or take the row out: no price is ever guessed"
                self.problems.append(Problem(f"{found.name} has no price, and others have", fix, self.file, line))
            elif found.price > cheapest * 10**6:
                message = f"{found.name} costs over a million times as much as the cheapest machine"
                self.problems.append(Problem(message, "check the unit", self.file, line))


def _within(resource: str, milli: int, least: int, most: int) -> int:
    if not least <= milli <= most:
        amount = human(resource, milli) if milli < 10**21 else "so much"
        fix = f"check the unit: {human(resource, least)} to {human(resource, most)} is taken"
        raise CellError(f"no machine has {amount} {resource}", fix)
    return milli


def _parsed(text: str, pattern: str, example: str) -> tuple[str, ...]:
    match = re.fullmatch(pattern, text, re.IGNORECASE)
    if match is None:
        raise CellError(f'"{text}" is not understood', f"write it as in {example}, with spaces between several")
    return match.groups("")


def _taint(text: str) -> Taint:
    effects = {name.lower(): name for name in ("NoSchedule", "PreferNoSchedule", "NoExecute")}
    key, value, effect = _parsed(text, rf"({_KEY})(?:=([-\w.]*))?:({'|'.join(effects)})", "gpu=true:NoSchedule")
    return Taint(key, value, effects[effect.lower()])
