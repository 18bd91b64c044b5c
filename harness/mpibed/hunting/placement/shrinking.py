"""Makes a failing request as plain as it gets: fewer options, nodes and ranks, and less hardware."""

from collections.abc import Callable, Iterator
from dataclasses import MISSING, fields, replace

from mpibed.hunting.placement.launcher import Launcher
from mpibed.hunting.placement.launches import Failure
from mpibed.hunting.placement.request import Host, Line, Request, Shape, hosts_of
from mpibed_runtime.topology import Level

_MOST_LAUNCHES = 60
_MOST_HANGS = 8  # each takes its whole time limit

# These go together with the mapper or the hosts.
_NOT_ALONE = ("hosts", "host_list", "counts", "mapper", "level", "per_object", "lines")


def shrink(launcher: Launcher, failure: Failure, attempt: Callable[[Request], Failure | None]) -> Failure:
    """Return the smallest failure of the same kind that was found."""
    tried = {failure.request}
    passed: set[str] = set()  # steps that lost the failure, which wait until the others are done
    steps_left = _MOST_HANGS if failure.kind == "hang" else _MOST_LAUNCHES
    while steps_left and len(tried) <= _MOST_LAUNCHES:
        steps = [(name, r) for name, r in _steps(failure.request) if r not in tried and launcher.takes(r)]
        if failure.kind == "refusal":
            steps = [(name, request) for name, request in steps if launcher.must_start(request)]
        if not steps:
            break
        name, request = min(steps, key=lambda step: step[0] in passed)
        tried.add(request)
        smaller = attempt(request)
        if smaller and smaller.kind == failure.kind:
            failure, steps_left = smaller, steps_left - 1
        else:
            passed.add(name)
    return failure


def _steps(request: Request) -> Iterator[tuple[str, Request]]:
    """Yield simpler requests, each with a name for the step. Those that make launches cheap come first."""
    yield from _fewer_nodes(request)
    yield from _fewer_options(request)
    yield from _fewer_ranks(request)
    yield from _less_hardware(request)


def _fewer_nodes(request: Request) -> Iterator[tuple[str, Request]]:
    if len(request.shapes) > 1 and not request.lines:
        slots = max(sum(host.slots or 0 for host in request.hosts), sum(request.counts)) or None
        alone = (Host(0, slots if request.host_list != "none" else None),)
        yield "one node", replace(request, shapes=request.shapes[:1], hosts=alone, nolocal=False)
    for gone in range(len(request.shapes) if len(request.shapes) > 1 else 0):
        hosts = tuple(h._replace(node=h.node - (h.node > gone)) for h in request.hosts if h.node != gone)
        shapes = request.shapes[:gone] + request.shapes[gone + 1 :]
        lines = tuple(
            each._replace(node=each.node - (each.node > gone)) for each in request.lines if each.node != gone
        )
        if lines or not request.lines:
            smaller = _with_lines(replace(request, shapes=shapes, hosts=hosts), lines)
            yield f"node {gone}", smaller
            if len(request.counts) == 1 and not lines:
                size = min(request.counts[0], sum(host.slots or 1 for host in hosts)) or 1
                yield f"node {gone} and its ranks", replace(smaller, counts=(size,))
    for shape in dict.fromkeys(request.shapes):
        yield "alike nodes", replace(request, shapes=(shape,) * len(request.shapes))


def _fewer_options(request: Request) -> Iterator[tuple[str, Request]]:
    unbound = replace(request, bind_to=None, overload=False, if_supported=False)
    yield "binding", unbound
    for field in fields(request):
        if field.name not in _NOT_ALONE and field.default is not MISSING:
            yield field.name, replace(request, **{field.name: field.default})
    if request.spelling == "parameter file":
        yield "variables", replace(request, spelling="variables")
    unmapped = replace(request, level=None, per_object=0, lines=(), relative=False, by_package=False)
    unmapped = replace(unmapped, span=False, ordered=False)
    yield "mapper", replace(unmapped, mapper="default")
    if request.mapper != "default":
        yield "slot", replace(unmapped, mapper="slot")
    if request.mapper == "ppr":
        yield "per node", replace(request, level=None)
        yield "one each", replace(request, per_object=1)
    if request.level:
        yield "package", replace(request, level=Level.PACKAGE)
    if request.bound_level:
        yield "core", replace(request, bind_to=Level.CORE)
    yield "no hosts", replace(request, host_list="none", hosts=(Host(0),))
    yield "max slots", replace(request, hosts=tuple(host._replace(max_slots=None) for host in request.hosts))
    if request.host_list != "none":
        yield "counts", replace(request, host_list="counts")


def _fewer_ranks(request: Request) -> Iterator[tuple[str, Request]]:
    counts = request.counts
    if len(counts) != 1:
        size = sum(counts) or len(request.lines)
        for each in [size] if size else [1, 2, sum(host.slots or 1 for host in request.hosts) or 1]:
            yield "one count", replace(request, counts=(each,))
    for index in range(len(request.lines) if len(request.lines) > 1 else 0):
        yield f"line {index}", _with_lines(request, request.lines[:index] + request.lines[index + 1 :])
    for index, count in enumerate(() if request.lines else counts):
        for fewer in _below(count):
            yield (
                f"count {index} to {fewer}",
                replace(request, counts=(*counts[:index], fewer, *counts[index + 1 :])),
            )
    if len(request.cpu_list) > 1:
        yield "cpus", replace(request, cpu_list=request.cpu_list[:-1])
    if request.pe > 2:
        yield "two PEs", replace(request, pe=2)


def _less_hardware(request: Request) -> Iterator[tuple[str, Request]]:
    for name, plainest in reversed(Shape()._asdict().items()):
        changes = {name: plainest} | ({"interleaved": False} if name == "threads" else {})
        yield name, replace(request, shapes=tuple(shape._replace(**changes) for shape in request.shapes))


def _below(count: int) -> list[int]:
    return sorted({1, 2, count // 2, count - 1} & set(range(1, count)))


def _with_lines(request: Request, lines: tuple[Line, ...]) -> Request:
    """Return the request with these lines, and counts that fit them."""
    if not lines:
        return request
    size = len(lines)
    counts = (1, size - 1) if len(request.counts) > 1 and size > 1 else (size,) * bool(request.counts)
    hosts = hosts_of(lines) if request.mapper == "seq" else request.hosts
    return replace(request, lines=lines, counts=counts, hosts=hosts)
