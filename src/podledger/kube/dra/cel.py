"""Device selectors (`k8s.io/dynamic-resource-allocation/cel`), evaluated by the CEL project's own runtime.

That runtime lacks Kubernetes' quantities and semantic versions. Here each is a map with one entry, so that, as
upstream, `==` works on them and `<` does not.
"""

from __future__ import annotations

import re
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

from podledger.kube.dra.errors import AllocationError, Undecided
from podledger.model.devices import Device, DeviceAttribute
from podledger.model.finding import assume
from podledger.model.quantity import parse

_MISSING_KEY = re.compile(r'Key not found in map : "(.*)"')
_NUMBER = "(0|[1-9][0-9]*)"
_SEMVER = re.compile(rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-([0-9A-Za-z.-]+))?(?:\+[0-9A-Za-z.-]+)?")


def matches(expression: str, driver: str, device: Device) -> bool:
    """Raises AllocationError where the scheduler's evaluation fails, and Undecided where only ours may."""
    program = _compiled(expression)
    if isinstance(program, str):
        raise _undecided(expression, program)
    try:
        variable = _variable(driver, device)
        result = _evaluated(program, variable)
    except (RuntimeError, ValueError, TypeError, OverflowError) as error:
        raise _undecided(expression, _first_line(error)) from None
    if isinstance(result, bool):
        return result
    raise _undecided(expression, "its result is neither true nor false")


def _evaluated(program: Any, variable: dict[str, Any]) -> object:
    """Upstream, an unknown domain is an empty map. So a missing key is tried as a domain before it is an error."""
    tried: set[str] = set()
    while True:
        result = program.eval(data={"device": variable})
        if result.type().name() != "ERROR":
            return result.value()
        missing = _MISSING_KEY.search(result.value())
        if missing is None:
            raise ValueError(result.value())
        key = missing[1]
        if key in tried:
            raise AllocationError(f"CEL runtime error: no such key: {key}")
        tried.add(key)
        variable["attributes"].setdefault(key, {})
        variable["capacity"].setdefault(key, {})


def _undecided(expression: str, why: str) -> Undecided:
    return Undecided(assume("not-evaluated/device-selector", expression=" ".join(expression.split()), why=why))


def _first_line(error: Exception) -> str:
    return re.sub(r"^([A-Z_]+: )+(<input>:)?", "", str(error).partition("\n")[0])


@lru_cache(maxsize=1024)
def _compiled(expression: str) -> Any:
    """The program, or why there is none."""
    try:
        return _environment().compile(expression)
    except ImportError:
        return "the Python package cel-expr-python is not installed"
    except (RuntimeError, ValueError, TypeError) as error:
        return _first_line(error)


def _variable(driver: str, device: Device) -> dict[str, Any]:
    """A name without a domain has that of the driver."""
    attributes: dict[str, dict[str, object]] = {}
    capacity: dict[str, dict[str, object]] = {}
    for qualified, attribute in device.attributes.items():
        domain, _, name = qualified.rpartition("/")
        attributes.setdefault(domain or driver, {})[name] = _value(attribute)
    for qualified, amount in device.capacity.items():
        domain, _, name = qualified.rpartition("/")
        capacity.setdefault(domain or driver, {})[name] = _quantity_of(amount.value)
    return {
        "driver": driver,
        "attributes": attributes,
        "capacity": capacity,
        "allowMultipleAllocations": device.allow_multiple_allocations,
    }


def _value(attribute: DeviceAttribute) -> object:
    if attribute.version is not None:
        return _semver(attribute.version)
    for value in (attribute.string, attribute.integer, attribute.boolean):
        if value is not None:
            return value
    raise ValueError("a device has an attribute that is no string, int, bool or version")


def _quantity_of(milli: int) -> dict[str, str]:
    """As text, since thousandths of bytes outgrow CEL's integers."""
    return {"quantity": str(int(milli))}


def _semver(text: str) -> dict[str, str]:
    if not _SEMVER.fullmatch(text):
        raise ValueError(f"{text} is no semantic version")
    return {"semver": text.partition("+")[0]}


def _unwrapped(value: dict[str, Any]) -> tuple[str, str]:
    ((kind, text),) = value.items()
    return kind, text if isinstance(text, str) else text.value()


def _precedence(version: str) -> tuple[Any, ...]:
    """By semver.org, section 11: a pre-release comes before its release, and its numbers before its words."""
    parts = _SEMVER.fullmatch(version)
    if parts is None:
        raise ValueError("it is no semantic version")
    labels = parts[4].split(".") if parts[4] else []
    pre_release = [(0, int(label), "") if label.isdecimal() else (1, 0, label) for label in labels]
    return int(parts[1]), int(parts[2]), int(parts[3]), not labels, pre_release


def _compare(one: dict[str, Any], other: dict[str, Any]) -> int:
    (kind, left), (other_kind, right) = _unwrapped(one), _unwrapped(other)
    if kind != other_kind:
        raise ValueError(f"a {kind} is compared with a {other_kind}")
    rank: Any = int if kind == "quantity" else _precedence
    return int(rank(left) > rank(right)) - int(rank(left) < rank(right))


@cache
def _environment() -> Any:
    # By name, since the package's type stubs need protobuf, and some platforms have no build of it.
    cel = import_module("cel_expr_python.cel")
    extensions = [
        getattr(import_module(f"cel_expr_python.ext.ext_{name.lower()}"), f"Ext{name}")()
        for name in ("Bindings", "Optional", "Strings")
    ]
    text, integer, boolean = cel.Type.STRING, cel.Type.INT, cel.Type.BOOL
    wrapped = cel.Type.Map(text, text)

    def function(name: str, parameters: list[Any], result: Any, body: Any) -> Any:
        is_method = parameters[0] is wrapped
        overload = cel.Overload(name, return_type=result, parameters=parameters, is_member=is_method, impl=body)
        return cel.FunctionDecl(name, [overload])

    functions = [
        function("quantity", [text], wrapped, lambda written: _quantity_of(parse(written))),
        function("semver", [text], wrapped, _semver),
        function("compareTo", [wrapped, wrapped], integer, _compare),
        function("isGreaterThan", [wrapped, wrapped], boolean, lambda one, other: _compare(one, other) > 0),
        function("isLessThan", [wrapped, wrapped], boolean, lambda one, other: _compare(one, other) < 0),
        function("major", [wrapped], integer, lambda version: _precedence(_unwrapped(version)[1])[0]),
        function("minor", [wrapped], integer, lambda version: _precedence(_unwrapped(version)[1])[1]),
        function("patch", [wrapped], integer, lambda version: _precedence(_unwrapped(version)[1])[2]),
    ]
    variables = {"device": cel.Type.Map(text, cel.Type.DYN)}
    return cel.NewEnv(variables=variables, extensions=extensions, functions=functions)
