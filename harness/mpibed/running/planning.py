"""Decides which runs there are: cases times targets times combinations, narrowed by `-k` and `--shard`."""

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from msgspec import structs

from mpibed.case.matrix import cells, values_of
from mpibed.case.model import Case
from mpibed.results import to_json
from mpibed.support import limits
from mpibed.support.combinations import assignments, label
from mpibed.support.errors import UsageError
from mpibed.targets import default_targets
from mpibed.targets.base import Target

Predicate = Callable[[str], bool]

_LONGEST_FOLDER = 120


class Planned(NamedTuple):
    case: Case  # one cell of it
    target: Target

    @property
    def values(self) -> dict[str, str]:
        return values_of(self.case)

    @property
    def sweep(self) -> tuple[str, str]:
        """What the runs of one sweep have in common."""
        return self.case.name, self.target.name

    @property
    def label(self) -> str:
        return label(*self.sweep, self.values)

    @property
    def folder(self) -> str:
        """The run's folder under `--keep`. A label that is no plain name gets a digest, to stay distinct."""
        whole = ".".join([*self.sweep, *assignments(self.values)])
        plain = re.sub(r"[^A-Za-z0-9_.,=@+-]+", "_", whole).lstrip(".-")[:_LONGEST_FOLDER]
        digest = hashlib.sha256(whole.encode(errors="replace")).hexdigest()[:8]
        return whole if plain == whole else f"{plain}.{digest}"


def plan(cases: Iterable[Case], targets: Sequence[Target]) -> list[Planned]:
    return [
        Planned(cell, target)
        for case in cases
        for target in targets or default_targets(case.defect)
        for cell in cells(case)
    ]


def require_apart(case: Case, env: Mapping[str, str]) -> None:
    if name := next((name for name in case.matrix if name in env), None):
        raise UsageError(f"{name} is both passed and in the matrix of {case.path}. Use --matrix {name}=VALUE")


def plan_digest(planned: Iterable[Planned], *settings: object) -> str:
    """Identify a plan by what it runs and in which order, wherever its cases are stored."""
    digest = hashlib.sha256(repr(settings).encode())
    for each in planned:
        content = structs.asdict(each.case) | {"path": each.label}
        digest.update(to_json(content).encode(errors="replace"))
    return digest.hexdigest()[:8]


def parse_shard(text: str) -> slice:
    """Read `I/N` as every Nth run, from the Ith."""
    match = re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise UsageError(f"--shard takes I/N with I from 1 to N, such as 2/4, not '{text}'")
    return slice(int(match[1]) - 1, None, int(match[2]))


def parse_keywords(expression: str) -> Predicate:
    """Read `-k` as pytest does: parts of a label, in any case, with `and`, `or`, `not` and parentheses."""
    parser = _Keywords(expression)
    if not parser.tokens:
        return lambda label: True
    predicate = parser.either(0)
    if parser.tokens:
        raise parser.refusal(f"join '{parser.tokens[-1]}' to what is before it with `and` or `or`")
    return predicate


def _has(word: str, label: str) -> bool:
    """`NP=1` means that value of a sweep, and not 16 too."""
    label = label.lower()
    name, _, value = word.partition("=")
    values = f",{label.partition('][')[2].removesuffix(']')},"
    return (
        f",{word}," in values if value and f",{name}=" in values and word[-1] not in ",]" else word in label
    )


class _Keywords:
    """A recursive-descent parser: `either` reads `or`, `_both` reads `and`, and `_single` the rest."""

    def __init__(self, expression: str) -> None:
        self._expression = expression
        # Reversed, so that the next token is the last one and can be popped.
        self.tokens = re.findall(r"[()]|[^\s()]+", expression.lower())[::-1]

    def either(self, depth: int) -> Predicate:
        parts = [self._both(depth)]
        while self._take("or"):
            parts.append(self._both(depth))
        return lambda label: any(part(label) for part in parts)

    def _both(self, depth: int) -> Predicate:
        parts = [self._single(depth)]
        while self._take("and"):
            parts.append(self._single(depth))
        return lambda label: all(part(label) for part in parts)

    def _single(self, depth: int) -> Predicate:
        if depth > limits.NESTING:
            raise self.refusal(f"nested past the limit of {limits.NESTING} levels")
        if self._take("not"):
            inner = self._single(depth + 1)
            return lambda label: not inner(label)
        if self._take("("):
            inner = self.either(depth + 1)
            if not self._take(")"):
                raise self.refusal("a ')' is missing")
            return inner
        if not self.tokens or self.tokens[-1] in ("and", "or", ")"):
            raise self.refusal("a word is missing")
        word = self.tokens.pop()
        return partial(_has, word)

    def _take(self, token: str) -> bool:
        if not self.tokens or self.tokens[-1] != token:
            return False
        self.tokens.pop()
        return True

    def refusal(self, cause: str) -> UsageError:
        return UsageError(f"cannot read -k '{self._expression}': {cause}")
