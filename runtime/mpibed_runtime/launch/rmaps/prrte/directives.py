"""Read 5.0's options of placement (schizo_ompi.c, rmaps_base_frame.c).

The options of 4.1 are rewritten as directives of --map-by and --bind-to. Variables give only defaults.
"""

import os

from mpibed_runtime.launch.options import Options
from mpibed_runtime.launch.options.values import completed, whole_number
from mpibed_runtime.launch.rmaps import errors
from mpibed_runtime.launch.rmaps.errors import BAD_DIRECTIVE, NO_RANKFILE, REFUSED
from mpibed_runtime.launch.rmaps.explicit import MAPPERS
from mpibed_runtime.launch.rmaps.policy import NOT_BOUND, Mapper, Policy, Ranking, read_pattern
from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.mca.parameter import Parameter
from mpibed_runtime.mca.step import step
from mpibed_runtime.mca.variables import Variables
from mpibed_runtime.topology import Level, TopologyError, parse_cpu_list

MAPPING = Parameter(
    "rmaps_default_mapping_policy", "", "Default of --map-by (5.0)", synonyms=("mapby", "map_by")
)
RANKING = Parameter(
    "rmaps_default_ranking_policy", "", "Default of --rank-by (5.0)", synonyms=("rankby", "rank_by")
)
BINDING = Parameter(
    "hwloc_default_binding_policy", "", "Default of --bind-to (5.0)", synonyms=("bindto", "bind_to")
)
DEFAULT_SLOTS = Parameter("prte_set_default_slots", "cores", "Slots of a host that gives none (5.0)")
DEFAULT_HOSTFILE = Parameter("prte_default_hostfile", "", "The hostfile of a job that names no host (5.0)")

# Each option of 4.1, and the text that it puts into --map-by. `{}` stands for the option's value.
_OLD_MAPPINGS = {
    "bynode": "node",
    "bycore": "core",
    "byslot": "slot",
    "cpu-set": "pe-list={}",
    "cpu-list": "pe-list={}",
    "npernode": "ppr:{}:node",
    "pernode": "ppr:1:node",
    "npersocket": "ppr:{}:package",
    "ppr": "ppr:{}",
    "rankfile": "rankfile:file={}",
}
_OLD_MODIFIERS = {
    "nolocal": ":nolocal",
    "oversubscribe": ":oversubscribe",
    "nooversubscribe": ":nooversubscribe",
    "use-hwthread-cpus": ":hwtcpus",
    "cpus-per-proc": ":pe={}",
}
# The order of these tables matters: an abbreviation means the first name that it fits.
_LEVELS = {
    "core": Level.CORE,
    "l1cache": Level.L1,
    "l2cache": Level.L2,
    "l3cache": Level.L3,
    "numa": Level.NUMA,
    "package": Level.PACKAGE,
    "hwthread": Level.PU,
    "socket": Level.PACKAGE,
}
MAPPERS_BY_NAME = {
    "slot": Mapper.SLOT,
    "node": Mapper.NODE,
    "seq": Mapper.SEQUENTIAL,
    **dict.fromkeys(_LEVELS, Mapper.OBJECT),
    "rankfile": Mapper.RANKFILE,
    "pe-list": Mapper.CPU_LIST,
    "ppr": Mapper.PPR,
}
_MODIFIERS = (
    "span",
    "oversubscribe",
    "nooversubscribe",
    "nolocal",
    "ordered",
    "pe",
    "inherit",
    "noinherit",
    "hwtcpus",
    "corecpus",
    "file",
)
_OPPOSITE_MODIFIERS = (
    ("oversubscribe", "nooversubscribe"),
    ("hwtcpus", "corecpus"),
    ("inherit", "noinherit"),
)


def read_policy(options: Options, variables: Variables) -> Policy:
    for kind, variable in (("mapping directive", MAPPING), ("binding directive", BINDING)):
        # PRRTE translates 4.1's "socket" on the command line, but not in a variable.
        if variables.get(variable).lower().startswith("socket"):
            raise errors.unrecognized(kind, variables.get(variable), ["package, in place of socket"], REFUSED)
    mapping = _directive(options, "map-by", _OLD_MAPPINGS)
    for option in options.given:
        if option.name in _OLD_MODIFIERS:
            mapping += _OLD_MODIFIERS[option.name].format(*option.values)
    binding = _directive(options, "bind-to", {"bind-to-core": "core"})
    ranking = _directive(options, "rank-by", {}) or variables.get(RANKING)
    policy = _read_mapping(mapping)
    # Only the command line's PE or CPU list conflicts with --bind-to, so look before the defaults come in.
    names_cpus = policy.cpus_per_rank or policy.cpu_list
    policy = with_defaults(policy, read_default_mapping(variables.get(MAPPING)))
    if variables.get(MAPPERS) == "seq":
        policy.mapper = policy.mapper or Mapper.SEQUENTIAL
    if ranking:
        _read_ranking(policy, ranking)
    _read_binding(policy, binding or variables.get(BINDING))
    policy.binding_given = bool(binding) and policy.binding is not None
    if policy.binding_given and names_cpus and policy.binding not in (Level.CORE, Level.PU):
        raise errors.conflict(f"--map-by {mapping}", f"--bind-to {binding}", REFUSED)
    counts_threads = options.value("use-hwthread-cpus") is not None
    policy.default_slots = "hwthreads" if counts_threads else variables.get(DEFAULT_SLOTS)
    policy.default_hostfile = options.value("default-hostfile") or variables.get(DEFAULT_HOSTFILE) or None
    policy.launch, policy.displays = not options.do_not_launch, options.displays
    if options.value("rankfile"):
        policy.notices.append(
            ("deprecated", "The option --rankfile is deprecated. Use --map-by rankfile:file=PATH.")
        )
    return policy


def _directive(options: Options, name: str, older: dict[str, str]) -> str:
    """Return the value of an option, together with any older option that stands for it."""
    values = [each.values[0] for each in options.given if each.name == name]
    if len(values) > 1:
        text = f'The "{name}" option was listed more than once on the command line. Give it once.'
        raise HelpError("multi-instances", text, REFUSED)
    value = "".join(values)
    for option in options.given:
        if option.name in older:
            if value and not value.startswith(":"):  # it names a policy already, and not just modifiers
                raise errors.conflict(f"--{name} {value}", f"--{option.name}", REFUSED)
            value = older[option.name].format(*option.values) + value
    return value


@step
def read_default_mapping(text: str) -> Policy:
    """Read the value of rmaps_default_mapping_policy, which takes whatever --map-by takes."""
    return _read_mapping(text)


@step
def with_defaults(policy: Policy, default: Policy) -> Policy:
    """Combine the command line's mapping policy with the default one.

    If only the default names a mapper, the default is used, and of the command line's modifiers only PE and
    HWTCPUS survive. Otherwise the command line is used, and the default supplies some modifiers.
    """
    default.hwthreads |= policy.hwthreads
    if default.mapper and not policy.mapper:
        default.cpus_per_rank = default.cpus_per_rank or policy.cpus_per_rank
        return default
    policy.hwthreads = default.hwthreads
    policy.no_local |= default.no_local
    if policy.oversubscribe is None:
        policy.oversubscribe = default.oversubscribe
    return policy


@step
def mapper_name(directive: str) -> str:
    """Spell out the mapper that a directive such as `pack` or `pe-list=0-3` names."""
    name = completed(directive.partition("=")[0], MAPPERS_BY_NAME)
    if name is None:
        raise errors.unrecognized("mapping directive", directive, MAPPERS_BY_NAME, REFUSED)
    return name


@step
def pattern_levels() -> dict[str, Level]:
    """Return the resources that `ppr:COUNT:RESOURCE` takes."""
    return {"node": Level.MACHINE, **_LEVELS, "skt": Level.PACKAGE}


@step
def modifiers_to_read(mapper: Mapper | None, fields: list[str]) -> list[str]:
    """Pick the modifiers from the fields that follow a mapper, or that follow a leading colon."""
    return [field for field in fields if field]


def _read_mapping(text: str) -> Policy:
    """Read `[MAPPER][:MODIFIER...]`. The mapper ppr has two fields of its own before the modifiers."""
    policy = Policy()
    directive, *fields = text.split(":")
    if directive:
        name = mapper_name(directive)
        policy.mapper = MAPPERS_BY_NAME[name]
        policy.mapping_given = True
        policy.level = _LEVELS.get(name, Level.MACHINE)
        policy.hwthreads = policy.level is Level.PU
        if policy.mapper is Mapper.PPR:
            count, resource, *fields = [*fields, "", ""]  # a missing field reads as empty, and is refused
            policy.per_object, policy.level = read_pattern(text, count, resource, pattern_levels(), REFUSED)
        elif policy.mapper is Mapper.CPU_LIST:
            policy.cpu_list = _checked_cpu_list(directive.partition("=")[2])
    _read_modifiers(policy, modifiers_to_read(policy.mapper, fields))
    if policy.mapper is Mapper.RANKFILE and not policy.file:
        raise HelpError(
            "rankfile-no-filename", "Name the rankfile: --map-by rankfile:file=PATH.", NO_RANKFILE
        )
    return policy


def _checked_cpu_list(text: str) -> str:
    try:
        if not parse_cpu_list(text):
            raise TopologyError("it is empty")
    except TopologyError as error:
        raise HelpError("invalid-value", f"The list of PE-LIST is invalid: {error}.", BAD_DIRECTIVE) from None
    return text


def _read_modifiers(policy: Policy, words: list[str]) -> None:
    given: dict[str, str] = {}
    for word in words:
        name, _, value = word.partition("=")
        modifier = completed(name, _MODIFIERS)
        bad_value = (modifier == "pe" and not whole_number(value)) or (modifier == "file" and not value)
        if not modifier or bad_value:
            # PRRTE checks the first modifier's name while it reads the command line. It finds any other
            # mistake later, when it sets the job's policy, and exits with a different status.
            found_early = not given and not modifier
            status = REFUSED if found_early else BAD_DIRECTIVE
            raise errors.unrecognized("map-by qualifier", word, _MODIFIERS, status)
        given[modifier] = value
    for first, second in _OPPOSITE_MODIFIERS:
        if first in given and second in given:
            raise errors.conflict(first, second, BAD_DIRECTIVE)
    policy.span = "span" in given
    policy.no_local = "nolocal" in given
    policy.ordered = "ordered" in given
    policy.hwthreads |= "hwtcpus" in given
    policy.cpus_per_rank = int(given.get("pe", 0))
    if policy.mapper in (Mapper.RANKFILE, Mapper.SEQUENTIAL):
        policy.file = os.path.expanduser(given.get("file", "")) or None
    if "oversubscribe" in given or "nooversubscribe" in given:
        policy.oversubscribe = "oversubscribe" in given


def _read_ranking(policy: Policy, text: str) -> None:
    choices = ("slot", "node", "fill", "span")
    if not (choice := completed(text, choices)):
        raise errors.unrecognized("ranking directive", text, choices, REFUSED)
    policy.ranking, policy.ranking_given = Ranking(choice), True


def _read_binding(policy: Policy, text: str) -> None:
    name, *qualifiers = text.split(":")
    known = ("if-supported", "overload-allowed", "no-overload")
    for word in filter(None, qualifiers):
        if not (qualifier := completed(word, known)):
            raise errors.unrecognized("bind-to qualifier", word, known, REFUSED)
        if qualifier == "if-supported":
            policy.if_supported = True
        else:
            policy.overload = qualifier == "overload-allowed"
    levels = {"none": NOT_BOUND, **_LEVELS}
    if text:
        # PRRTE compares only as many letters as were typed. So the empty name of `:overload-allowed` matches
        # the first choice, which is "none".
        if not (choice := completed(name or "none", levels)):
            raise errors.unrecognized("binding directive", name, levels, REFUSED)
        policy.binding = levels[choice]
