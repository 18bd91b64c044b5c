"""Read 4.1's options of placement. Each is another way to set an MCA variable (rmaps_base_frame.c)."""

import os
import re

from mpibed_runtime.launch.options import NotModelledError, Options
from mpibed_runtime.launch.options.model import displays_among
from mpibed_runtime.launch.options.values import completed
from mpibed_runtime.launch.rmaps import errors
from mpibed_runtime.launch.rmaps.explicit import MAPPERS
from mpibed_runtime.launch.rmaps.policy import NOT_BOUND, Mapper, Policy, Ranking, read_pattern
from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.mca.parameter import Parameter, parse_integer
from mpibed_runtime.mca.variables import Variables
from mpibed_runtime.topology import Level

DEFAULT_SLOTS = Parameter("orte_set_default_slots", "", "Slots of a host that gives none (4.1)")


def _text(option: str, name: str, *synonyms: str) -> tuple[str, Parameter[str]]:
    return option, Parameter(name, "", f"What mpirun's --{option} sets (4.1)", synonyms=synonyms)


def _flag(option: str, name: str) -> tuple[str, Parameter[bool]]:
    return option, Parameter(name, False, f"What mpirun's --{option} sets (4.1)")


# Each option, and the variable that it sets: first those that take a value, then those that do not.
_TEXTS = dict(
    [
        _text("map-by", "rmaps_base_mapping_policy"),
        _text("rank-by", "rmaps_base_ranking_policy"),
        _text("bind-to", "hwloc_base_binding_policy"),
        _text("ppr", "rmaps_ppr_pattern", "rmaps_base_pattern"),
        _text("npernode", "rmaps_base_n_pernode", "rmaps_ppr_n_pernode"),
        _text("npersocket", "rmaps_base_n_persocket", "rmaps_ppr_n_persocket"),
        _text("cpus-per-proc", "rmaps_base_cpus_per_proc", "rmaps_base_cpus_per_rank"),
        _text("cpu-list", "hwloc_base_cpu_list", "hwloc_base_cpu_set", "hwloc_base_slot_list"),
        _text("rankfile", "rmaps_rank_file_path", "orte_rankfile"),
        _text("default-hostfile", "orte_default_hostfile"),
    ]
)
_FLAGS = dict(
    [
        _flag("oversubscribe", "rmaps_base_oversubscribe"),
        _flag("nooversubscribe", "rmaps_base_no_oversubscribe"),
        _flag("nolocal", "rmaps_base_no_schedule_local"),
        _flag("pernode", "rmaps_base_pernode"),
        _flag("bycore", "rmaps_base_bycore"),
        _flag("byslot", "rmaps_base_byslot"),
        _flag("bynode", "rmaps_base_bynode"),
        _flag("bind-to-core", "hwloc_base_bind_to_core"),
        _flag("bind-to-socket", "hwloc_base_bind_to_socket"),
        _flag("use-hwthread-cpus", "hwloc_base_use_hwthreads_as_cpus"),
        _flag("report-bindings", "hwloc_base_report_bindings"),
        _flag("display-map", "rmaps_base_display_map"),
        _flag("display-allocation", "orte_display_alloc"),
        _flag("do-not-launch", "orte_do_not_launch"),
    ]
)
_LEVELS = {
    "core": Level.CORE,
    "l1cache": Level.L1,
    "l2cache": Level.L2,
    "l3cache": Level.L3,
    "socket": Level.PACKAGE,
    "numa": Level.NUMA,
    "hwthread": Level.PU,
}
_MAPPERS = {"slot": Mapper.SLOT, "node": Mapper.NODE, "seq": Mapper.SEQUENTIAL}
_PATTERN_LEVELS = {"node": Level.MACHINE, **_LEVELS, "thread": Level.PU, "skt": Level.PACKAGE}


def read_policy(options: Options, variables: Variables) -> Policy:
    texts = {name: options.value(name) or variables.get(each) for name, each in _TEXTS.items()}
    flags = {name for name, each in _FLAGS.items() if options.value(name) is not None or variables.get(each)}
    policy = Policy(
        no_local="nolocal" in flags,
        hwthreads="use-hwthread-cpus" in flags,
        cpus_per_rank=parse_integer(texts["cpus-per-proc"]),
        cpu_list=options.value("cpu-set") or texts["cpu-list"] or None,
        default_hostfile=texts["default-hostfile"] or None,
        launch="do-not-launch" not in flags,
        displays=displays_among(flags),
    )
    _replace_deprecated(policy, texts, flags)
    _read_binding(policy, texts["bind-to"])
    policy.default_slots = variables.get(DEFAULT_SLOTS) or ("hwthreads" if policy.hwthreads else "cores")
    _read_mapping(policy, texts["map-by"])
    _read_ranking(policy, texts["rank-by"])
    _apply_cpus_per_rank(policy)
    _read_quota(policy, texts, flags)
    _read_subscription(policy, flags)
    # --oversubscribe also allows overloading, but ORTE notes that in the default binding policy. --bind-to
    # gives the job a policy of its own, which lacks the note.
    policy.overload |= "oversubscribe" in flags and options.value("bind-to") is None
    # ORTE's rankfile mapper also handles a plain CPU list.
    if texts["rankfile"] or (policy.cpu_list and not policy.ordered):
        if policy.mapper:
            raise errors.conflict("a rankfile or CPU list", "a mapping policy", 1)
        policy.mapper = Mapper.RANKFILE
        policy.file = os.path.expanduser(texts["rankfile"]) or None
    if variables.get(MAPPERS) == "seq":
        policy.mapper = Mapper.SEQUENTIAL
    policy.mapping_given = policy.mapper is not None
    return policy


def _replace_deprecated(policy: Policy, texts: dict[str, str], flags: set[str]) -> None:
    """Rewrite each deprecated option in `texts` as the current option that it stands for, and warn."""
    replacements = [
        ("bycore", "map-by", "core"),
        ("byslot", "map-by", "slot"),
        ("bynode", "map-by", "node"),
        ("bind-to-core", "bind-to", "core"),
        ("bind-to-socket", "bind-to", "socket"),
        ("ppr", "map-by", f"ppr:{texts['ppr']}"),
    ]
    for old, new, value in replacements:
        if old in flags or texts.get(old):
            name, colon, modifiers = texts[new].lower().partition(":")
            if name not in ("", value):
                raise errors.conflict(f"--{old}", f"--{new} {texts[new]}", 1)
            texts[new] = value + colon + modifiers
            policy.notices.append(("deprecated", f"The option --{old} is deprecated. Use --{new} {value}."))
    if policy.cpus_per_rank:
        policy.notices.append(
            ("deprecated", "The option --cpus-per-proc is deprecated. Use --map-by numa:PE=N.")
        )


def _read_binding(policy: Policy, text: str) -> None:
    """Read `[LEVEL][:QUALIFIER,...]`. ORTE ignores whatever follows a second colon."""
    name, qualifiers, *_ = [*text.lower().split(":"), ""]
    known = ("if-supported", "overload-allowed", "oversubscribe-allowed", "ordered")
    for word in filter(None, qualifiers.split(",")):
        if not (qualifier := completed(word, known)):
            raise errors.unrecognized("binding qualifier", word, known, 1)
        policy.overload |= qualifier.endswith("allowed")
        policy.ordered |= qualifier == "ordered"
    levels = {**_LEVELS, **dict.fromkeys(["none", "board", "cpu-list", "cpulist"], NOT_BOUND)}
    if name and name not in levels:
        raise errors.unrecognized("binding policy", text, levels, 1)
    if name or policy.cpu_list:
        # With a CPU list the ranks get their CPUs from the list, and not from the objects of a level.
        policy.binding = NOT_BOUND if policy.cpu_list else levels[name]
        policy.binding_given = True
    if not policy.cpu_list and name not in ("cpu-list", "cpulist"):
        policy.ordered = False  # it has a meaning only for a list
    policy.hwthreads |= policy.binding is Level.PU


def _read_mapping(policy: Policy, text: str) -> None:
    """Read `[MAPPER][:MODIFIER,...]`, or `ppr:COUNT:RESOURCE[:MODIFIER,...]`."""
    name, colon, modifiers = text.partition(":")
    if colon and completed(name, ["ppr"]):
        count, _, rest = modifiers.partition(":")
        resource, _, modifiers = rest.partition(":")
        if "," in resource:
            raise NotModelledError(f"a ppr pattern with several levels, {text}")
        policy.mapper = Mapper.PPR
        policy.per_object, policy.level = read_pattern(text, count, resource, _PATTERN_LEVELS, 1)
    elif name:
        if completed(name, ["dist"]):
            raise NotModelledError("mpirun --map-by dist")
        if not (choice := completed(name, [*_MAPPERS, *_LEVELS])):
            raise errors.unrecognized("mapping policy", name, [*_MAPPERS, *_LEVELS, "ppr"], 1)
        policy.mapper = _MAPPERS.get(choice, Mapper.OBJECT)
        policy.level = _LEVELS.get(choice, Level.MACHINE)
        policy.hwthreads |= policy.level is Level.PU
    # After a pattern or a bare colon, ORTE stops at an unknown modifier and says nothing.
    _read_modifiers(policy, modifiers, strict=policy.mapper not in (None, Mapper.PPR))
    if policy.span and not policy.mapper:
        policy.mapper, policy.level = Mapper.OBJECT, Level.PACKAGE


def _read_modifiers(policy: Policy, text: str, strict: bool) -> None:
    known = ("span", "oversubscribe", "nooversubscribe")
    for word in filter(None, text.split(",")):
        if count := re.match(r"pe\w*=(\d{1,9})", word.lower(), re.ASCII):
            policy.cpus_per_rank = int(count[1])
        elif (modifier := completed(word, known)) == "span":
            policy.span = True
        elif modifier:
            policy.oversubscribe = modifier == "oversubscribe"
        elif strict:
            raise errors.unrecognized("mapping modifier", word, ["PE=N", *known], 1)
        else:
            return


def _read_ranking(policy: Policy, text: str) -> None:
    if not text:
        # By default, ranks follow the mapping.
        if policy.mapper is Mapper.OBJECT:
            policy.ranking, policy.ranking_level = Ranking.OBJECT, policy.level
        elif policy.mapper is Mapper.NODE:
            policy.ranking = Ranking.NODE
        else:
            policy.ranking = Ranking.SLOT
        return
    name, _, modifier = text.partition(":")
    manner = completed(modifier, ["span", "fill"]) if modifier else "object"
    choice = completed(name, ["slot", "node", *_LEVELS])
    if not choice or not manner:
        raise errors.unrecognized(
            "ranking policy", text, ["slot", "node", *_LEVELS, "with :span or :fill"], 1
        )
    if choice in _LEVELS:
        policy.ranking, policy.ranking_level = Ranking(manner), _LEVELS[choice]
    else:
        policy.ranking = Ranking(choice)
    policy.ranking_given = True


def _apply_cpus_per_rank(policy: Policy) -> None:
    """PE implies a binding to single CPUs, and a mapping to objects that have several."""
    if not policy.cpus_per_rank:
        return
    unit = policy.cpu_level
    if policy.binding not in (None, NOT_BOUND, unit) or policy.cpu_list:
        text = (
            f"Several cpus-per-proc were asked for, with a conflicting binding policy. Use --bind-to {unit}."
        )
        raise HelpError("mismatch-binding", text)
    policy.binding, policy.binding_given = policy.binding or unit, True
    if policy.maps_too_low:
        raise errors.mapped_too_low(policy.cpus_per_rank, policy.level, 1)
    if policy.cpus_per_rank > 1 and policy.mapper is None:
        policy.mapper, policy.level = Mapper.OBJECT, Level.NUMA


def _read_quota(policy: Policy, texts: dict[str, str], flags: set[str]) -> None:
    """Read --pernode, --npernode and --npersocket. Without --map-by, they act as a ppr pattern."""
    per_node = 1 if "pernode" in flags else parse_integer(texts["npernode"])
    per_package = parse_integer(texts["npersocket"])
    if per_node > 0:
        policy.quota = per_node, Level.MACHINE
    elif per_package > 0:
        policy.quota = per_package, Level.PACKAGE
    if policy.quota and not policy.mapper:
        policy.mapper = Mapper.PPR
        policy.per_object, policy.level = policy.quota


def _read_subscription(policy: Policy, flags: set[str]) -> None:
    for name, allowed in (("nooversubscribe", False), ("oversubscribe", True)):
        if name in flags:
            if policy.oversubscribe not in (None, allowed):
                raise errors.conflict("oversubscribe", "nooversubscribe", 1)
            policy.oversubscribe = allowed
