"""Turns a tree of typed text into the model, by the model's own types.

msgspec's converter would do this, but could name neither the line of a fault nor the valid choices.
"""

import re
from functools import cache
from typing import Any, TypeVar

from msgspec import Struct, inspect

from mpibed.case.tree import YamlTree
from mpibed.results.evidence import NULLABLE_FACTS
from mpibed.support.errors import Invalid, Keys, offer
from mpibed.support.text import shortened

S = TypeVar("S", bound=Struct)

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_INTEGER = re.compile(r"[+-]?[0-9]{1,18}")
_DECIMAL = re.compile(r"[+-]?([0-9]{1,18}(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,2})?")
_MAPPINGS = (inspect.StructType, inspect.DictType)


def decode(tree: YamlTree, model: type[S]) -> S:
    """Build `model` from the tree, or raise `Invalid`."""
    decoded: S = _decode(tree, _type_of(model), ())
    return decoded


@cache
def _type_of(model: type[Struct]) -> inspect.Type:
    return inspect.type_info(model)


def _options(kind: inspect.Type) -> list[inspect.Type]:
    """List the plain types that a union or an annotated type allows."""
    if isinstance(kind, inspect.Metadata):
        return _options(kind.type)
    if isinstance(kind, inspect.UnionType):
        return [option for member in kind.types for option in _options(member)]
    return [kind]


def _decode(tree: YamlTree, kind: inspect.Type, keys: Keys) -> Any:
    options = _options(kind)
    if tree.null:
        # A check that was left blank is refused. If it were dropped, the case would pass without it.
        is_check = len(keys) > 1 and keys[0] in ("symptom", "expect")
        if is_check and (not tree.value or _null_checks_nothing(options, keys)):
            raise Invalid(keys, f"has no value; give {_describe(options)}")
        if _takes_null(options):
            return None
        if isinstance(options[0], (*_MAPPINGS, inspect.ListType)):
            tree = YamlTree({} if isinstance(options[0], _MAPPINGS) else [], tree.line)
    value = tree.value
    for option in options:
        if isinstance(value, dict) and isinstance(option, inspect.StructType):
            return _struct(value, option, keys)
        if isinstance(value, dict) and isinstance(option, inspect.DictType):
            return {key: _decode(item, option.value_type, (*keys, key)) for key, item in value.items()}
        if isinstance(value, list) and isinstance(option, inspect.ListType):
            return [_decode(item, option.item_type, (*keys, index)) for index, item in enumerate(value)]
        if isinstance(value, str) and (scalar := _scalar(value, option, keys)) is not None:
            return scalar
    raise Invalid(keys, _mismatch(tree, options))


def _takes_null(options: list[inspect.Type]) -> bool:
    return any(isinstance(option, inspect.NoneType) for option in options)


def _null_checks_nothing(options: list[inspect.Type], keys: Keys) -> bool:
    """`null` does check something in `mtl: null` (there is no mtl) and in `contains: null` (that word)."""
    if _takes_null(options):
        return keys[-1] not in NULLABLE_FACTS
    return isinstance(options[0], _MAPPINGS)


def _struct(entries: dict[str, YamlTree], kind: inspect.StructType, keys: Keys) -> Struct:
    fields = {field.name: field for field in kind.fields}
    for key in entries:
        if key not in fields:
            raise Invalid((*keys, key), f"unknown key; {offer(key, fields)}")
    values = {key: _decode(item, fields[key].type, (*keys, key)) for key, item in entries.items()}
    if missing := [name for name, field in fields.items() if field.required and name not in entries]:
        noun = "keys" if len(missing) > 1 else "key"
        raise Invalid(keys, f"add the required {noun} {', '.join(missing)}")
    return kind.cls(**values)


def _scalar(text: str, kind: inspect.Type, keys: Keys) -> object:
    """Return None if the text is not of this type."""
    match kind:
        case inspect.StrType():
            return text
        case inspect.LiteralType() if text in kind.values:
            return text
        case inspect.BoolType():
            return _BOOLEANS.get(text.lower())
        case inspect.IntType() if _INTEGER.fullmatch(text):
            return _bounded(int(text), kind, keys)
        case inspect.FloatType() if _DECIMAL.fullmatch(text):
            return _bounded(float(text), kind, keys)
    return None


def _bounded(number: float, kind: inspect.IntType | inspect.FloatType, keys: Keys) -> float:
    if kind.gt is not None and number <= kind.gt:
        raise Invalid(keys, f"must be more than {kind.gt}")
    if kind.ge is not None and number < kind.ge:
        raise Invalid(keys, f"must be at least {kind.ge}, not {number}")
    if kind.le is not None and number > kind.le:
        raise Invalid(keys, f"{number} is past the limit of {kind.le:,}")
    return number


def _mismatch(tree: YamlTree, options: list[inspect.Type]) -> str:
    wanted = f"must be {_describe(options)}"
    if isinstance(tree.value, list):
        return f"{wanted}, not a list"
    if isinstance(tree.value, dict):
        takes_text = any(isinstance(option, inspect.StrType) for option in options)
        return f"{wanted}, not a mapping" + ("; quote text that holds ': '" if takes_text else "")
    return f"{wanted}, not '{shortened(tree.value)}'"


def _describe(options: list[inspect.Type]) -> str:
    return " or ".join(_name(option) for option in options if not isinstance(option, inspect.NoneType))


def _name(kind: inspect.Type) -> str:
    match kind:
        case inspect.StructType():
            return f"a mapping with keys from {', '.join(field.name for field in kind.fields)}"
        case inspect.LiteralType():
            choices = ", ".join(map(str, kind.values))
            return f"one of {choices}" if len(kind.values) > 1 else choices
    names = {
        inspect.DictType: "a mapping",
        inspect.ListType: "a list such as [a, b]",
        inspect.IntType: "a whole number",
        inspect.FloatType: "a number",
        inspect.BoolType: "true or false",
    }
    return names.get(type(kind), "text")
