"""Case files as people save and type them, and what is said about the bad ones."""

import random
from pathlib import Path

import jsonschema
import msgspec
import pytest
import yaml

from mpibed.case.loading import dump_case, find_cases, load_case, load_cases, load_cluster, parse_case
from mpibed.case.model import case_schema
from mpibed.support import limits
from mpibed.support.errors import UsageError
from mpibed.support.paths import bundled
from tests.harness.support import PASSING, case_of, write_cases

FULL = """\
title: Données perdues
issue: https://example.org/1
affected: [">=5.0.0rc4,<5.0.3", 4.1.2]
series: 4.1
requires: {release: ">=4.1", components: [coll/han], target: python, network: false}
cluster:
  nodes:
    a:
    b: {smsc: [], topology: "package:1 core:2 pu:1", nics: {ib0: {kind: infiniband}}}
  nics:
    eth0: {subnet: 10.7.0.0/24, numa: 0}
    docker0: {address: 172.17.0.1/16, connected: false}
  user: root
files:
  sub/prog.py: |
    print("é")
    print(2)
run: |
  echo one \\
    two
timeout: 2.5
repeat: 3
symptom:
  exit: nonzero
  signal: SIGSEGV
  output: {contains: bad, lacks: [good], matches: "^x+$"}
expect:
  stdout: {lines: [1, two]}
  ranks:
    all: {pml: ob1, mtl: null, windows: {lacks: ucx}}
    2-3: {cpus: 0-1, btl: {0: [tcp]}, comms: {1: {enabled: {contains: [sm]}, coll: {allreduce: sm}}}}
  nics: {a: {eth0: {ranks: 2, used: true}}}
"""
PATH = Path("case.yaml")


def refusal(data):
    with pytest.raises(UsageError) as caught:
        parse_case(data if isinstance(data, bytes) else data.encode(), PATH)
    return str(caught.value)


@pytest.mark.parametrize(
    "data",
    [
        FULL.encode("utf-8-sig"),
        FULL.replace("\n", "\r\n").encode(),
        ("\ufeff" + FULL.replace("\n", "\r\n")).encode("utf-16-le"),
        ("\ufeff" + FULL).encode("utf-16-be"),
        f"# note\n---\n{FULL}...\n".encode(),
        f"{FULL}---\n".encode(),
    ],
    ids=["bom", "crlf", "utf-16-le", "utf-16-be", "markers", "empty-second-document"],
)
def test_a_file_as_editors_save_it_is_the_same_case(data):
    assert parse_case(data, PATH) == parse_case(FULL.encode(), PATH)


def test_scalars_mean_what_was_typed():
    typed = ["5.10", "4.1", "no", "010", "1:30", "0x1F", "1e3", "1_000", "2024-01-02", "null", "~", "True"]
    lines = "".join(f"\n    - {text}" for text in typed)
    case = case_of(f"title: 5.10\nrun: yes\nrepeat: 010\nexpect:\n  exit: 010\n  stdout:\n    lines:{lines}")
    assert (case.title, case.run, case.repeat, case.expect.exit) == ("5.10", "yes", 10, 10)
    assert case.expect.stdout.lines == typed
    case = case_of(
        "series: 5.0\nrequires: {network: no}\ncluster: {nodes: [no, 010]}\nfiles: {010: , on: 1.0}"
    )
    assert (case.series, case.requires.network, case.cluster.nodes) == ("5.0", False, ["no", "010"])
    assert case.files == {"010": "", "on": "1.0"}


def test_aliases_and_merges_work():
    case = case_of("symptom: &s {exit: 1, stdout: &o {contains: x}}\nexpect: {<<: *s, exit: 2, stderr: *o}")
    assert (case.expect.exit, case.expect.stdout, case.expect.stderr) == (2, *[case.symptom.stdout] * 2)


# Each is added to a valid case of three lines; `@` marks the line that the message must name.
FAULTS = {
    "@timout: 3": "timout: unknown key; did you mean 'timeout'? Valid choices: title, issue,",
    "@path: x": "path: unknown key",
    "@run: again": "the key 'run' is repeated; line 2 has it too",
    "@series: 5.10": "series: must be one of 4.1, 5.0, not '5.10'",
    "@timeout: 1:30": "timeout: must be a number, not '1:30'",
    "@timeout: .inf": "timeout: must be a number",
    "@timeout: 0": "must be more than 0",
    "@affected: 5.0": "'5.0' could mean 5.0.0 or the whole series",
    "@affected: '>=4.1,<=5.0'": "'<=5.0' could mean 5.0.0 or the whole series",
    "@requires: {release: '==5'}": "'==5' could mean 5.0.0 or the whole series",
    "@affected: 5.0.0-10": "not a range of releases",
    '@symptom: {stdout: {matches: "\\d+"}}': "put the text in single quotes",
    "@symptom: {stdout: {matches: '[[:digit:]]+'}}": "for [[:digit:]] write \\d",
    "@issue: \x1b[31mred": "the control character U+001B",
    "@repeat: 1.5": "must be a whole number",
    "@repeat: 0": "must be at least 1",
    "@issue: ! grep x": "as a tag",
    "@issue: *nothing": "no finished anchor",
    "@issue: &a [*a]": "no finished anchor",
    "@issue: a: b": "not valid YAML",
    "files:\n@\ta: b": "not tabs",
    "---\n@title: u": "a second YAML document",
    "@? [a]\n: b": "a key must be plain text",
    "@```\n": "Remove the Markdown fence",
    "cluster:\n@\xa0\xa0nodes: 2": "Replace the no-break spaces",
    "@<<: 3": "merges a mapping",
    "@affected: 5.0.3": "affected: needs a `symptom`",
    "@affected: '=>5'": "is not a range of releases",
    "@defect: no-such": "unknown defect 'no-such'",
    "@defect: ./none.py": "there is no file",
    "@symptom: {}": "symptom: has no checks",
    "symptom:\n@  exit:": "symptom.exit: has no value",
    "symptom:\n  exit: 1\n@  stdout: null": "symptom.stdout: has no value",
    "symptom:\n@  stdout: {contains: a, lines: ~}": "lines: has no value",
    "symptom:\n@  ranks: {0: {windows: {}}}": "windows: checks nothing",
    "symptom:\n@  ranks: {0: {comms: {world: {failed: {}}}}}": "failed: checks nothing",
    "symptom:\n@  ranks: {0: {btl: {1: {lacks: []}}}}": "checks nothing",
    "@affected: '>=4.1.4,<4.2,>=5.0.0'": "no release is in",
    "@requires: {release: '>5.0.3,<=5.0.3'}": "no release is in",
    "symptom:\n  exit: 1\n@  ranks: null": "symptom.ranks: has no value",
    "symptom:\n@  exit: 256": "past the limit of 255",
    "symptom:\n  hang: true\n@  exit: 1": "can never hold",
    "symptom:\n@  signal: SEGV": "did you mean 'SIGSEGV'",
    "symptom:\n@  stdout: {}": "checks nothing",
    "symptom:\n@  stdout: text": "must be a mapping with keys from contains, lacks, matches, lines",
    "symptom:\n  stdout:\n    contains:\n    - a\n@    - error: b": "[1]: must be text, not a mapping",
    "symptom:\n@  stdout: {lacks: ''}": "is empty",
    "symptom:\n@  stdout: {matches: '('}": "not a regular expression",
    "symptom:\n  ranks:\n@    3-1: {}": "runs backwards",
    "symptom:\n  ranks:\n@    0-999999999: {}": "past the limit of 16,384 ranks",
    "symptom:\n  ranks:\n@    first: {}": "not a rank",
    "symptom:\n  ranks:\n    all:\n@      plm: x": "did you mean 'pml'",
    "symptom:\n@  ranks: {0: {cpus: x}}": "not a CPU list",
    "symptom:\n@  ranks: {0: {btl: {x: []}}}": "not a rank",
    "symptom:\n@  ranks: {0: {comms: {WORLD: {}}}}": "world, self",
    "symptom:\n@  nics: {n2: {eth0: {ranks: 0}}}": "no such node",
    "symptom:\n@  nics: {n1: {ib0: {ranks: 0}}}": "no such NIC; Valid choices: eth0",
    "symptom:\n@  nics: {n1: {eth0: {}}}": "checks nothing",
    "requires:\n@  components: [han]": "FRAMEWORK/COMPONENT",
    "files:\n@  ../x: y": "must stay inside",
    "files:\n@  a/../../x: y": "must stay inside",
    "files:\n@  /tmp/x: y": "must stay inside",
    "files:\n@  .: y": "names a folder",
    'files:\n@  "a\\0": y': "not a usable file name",
    "files:\n  a: x\n@  ./a: y": "a second name",
    "files:\n  a: x\n@  a/b: y": "both a file and a folder",
    "@copy: [a/../../x]": "must stay inside",
    "@copy: [no-such-file]": "cannot read no-such-file",
    "cluster:\n@  nodes: 100000": "past the limit of 256",
    "cluster:\n@  nodes: []": "at least 1",
    "cluster:\n@  nodes: [a, A]": "is repeated",
    "cluster:\n@  nodes: ['a;b']": "not a node name",
    "cluster:\n@  nodes: [-oProxy]": "not a node name",
    "cluster:\n@  nodes: [localhost]": "not a node name",
    "cluster:\n@  nodes: [10.101.0.2]": "not a node name",
    "cluster:\n@  topology: 'core:99999999 pu:9'": "cluster.topology: ",
    "cluster:\n@  topology: none.xml": "cannot read the topology file",
    "cluster:\n  nodes:\n    a:\n@      topology: bogus": "cluster.nodes.a.topology: ",
    "cluster:\n@  smsc: [dma]": "one of cma, knem, xpmem",
    "cluster:\n@  nics: {lo: }": "not a NIC name",
    "cluster:\n@  nics: {a-name-that-is-too-long: }": "not a NIC name",
    "cluster:\n@  nics: {e: {kind: ib}}": "one of efa, ethernet, infiniband, omnipath",
    "cluster:\n@  nics: {e: {numa: 2}}": "only NUMA nodes 0 to 1",
    "cluster:\n@  nics: {e: {subnet: 10.7.0.0}}": "with a prefix length",
    "cluster:\n@  nics: {e: {subnet: 127.0.0.0/8}}": "is reserved",
    "cluster:\n@  nics: {e: {subnet: 10.7.0.0/24, address: 10.8.0.1}}": "not in the subnet",
    "cluster:\n  nodes: 3\n@  nics: {e: {subnet: 10.7.0.0/30}}": "too few addresses",
    "cluster:\n  nodes: 2\n@  nics: {e: {address: 10.7.0.1/24}}": "two connected NICs",
}


@pytest.mark.parametrize("text", FAULTS)
def test_a_fault_is_told_with_its_file_line_and_cause(text):
    whole = PASSING + text
    line = whole[: whole.index("@")].count("\n") + 1
    message = refusal(whole.replace("@", ""))
    assert message.startswith(f"case.yaml:{line}: ")
    assert FAULTS[text] in message


def test_files_that_are_no_case_at_all():
    assert "is empty" in refusal("# nothing\n")
    assert "must be a mapping" in refusal("- a\n")
    assert "required keys run, expect" in refusal("title: t\n")
    assert "run: is empty" in refusal("title: t\nrun:\nexpect:\n")
    assert refusal(FULL.encode("latin-1")).startswith("case.yaml:1: this is not UTF-8")


def test_input_past_a_limit_is_refused():
    laughs = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
    assert "100,000 values" in refusal(laughs)
    assert "16 MiB" in refusal(f"a: &a {'x' * limits.MIB}\nb: [{'*a, ' * 20}]")
    assert "32 levels" in refusal("[" * 99 + "]" * 99)
    assert refusal("[" * 1_000_000).startswith("case.yaml:1: ")
    assert "4 MiB" in refusal(PASSING + "#" * limits.CASE_BYTES)
    assert "limit of 32" in refusal(
        PASSING + f"cluster: {{nics: {{{', '.join(f'e{n}' for n in range(33))}}}}}"
    )
    nodes = ", ".join(f"n{n}: {{topology: 'core:{8192 - n} pu:1'}}" for n in range(256))
    assert "65,536 CPUs" in refusal(PASSING + f"cluster: {{nodes: {{{nodes}}}}}")
    assert len(refusal(PASSING + f"affected: {'1' * limits.MIB}")) < 300
    with pytest.raises(UsageError, match="4 MiB"):
        load_case(Path("/dev/zero"))


def test_copy_stops_at_its_limit_and_at_a_loop(tmp_path):
    with open(tmp_path / "big", "wb") as file:
        file.truncate(limits.COPY_BYTES + 1)
    with pytest.raises(UsageError, match="256 MiB"):
        case_of("copy: [big]", tmp_path)
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "again").symlink_to(".")
    with pytest.raises(UsageError, match="symbolic links"):
        case_of("copy: [data]", tmp_path)


def test_folders_are_searched_for_both_suffixes_and_every_bad_file_is_told(tmp_path):
    for name in ("b.yml", "deep/a.YAML", ".hidden/c.yaml", "._b.yml", "notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(PASSING)
    assert [case.name for case in load_cases([tmp_path, tmp_path / "deep/../b.yml"])] == ["b", "a"]
    write_cases(tmp_path, a=PASSING, bad="title: t")
    with pytest.raises(UsageError, match=r"(?s)2 invalid cases.*bad\.yaml:1.*called 'a' too"):
        load_cases([tmp_path])


def test_a_cluster_file_is_a_case_or_the_cluster_alone(tmp_path):
    write_cases(tmp_path, alone="cluster: {nodes: 3}", whole=FULL, bad="cluster: {}\nnodes: 3")
    cluster, series = load_cluster(tmp_path / "alone.yaml")
    assert (len(cluster.nodes), series) == (3, "5.0")
    assert load_cluster(tmp_path / "whole.yaml")[1] == "4.1"
    with pytest.raises(UsageError, match=r"bad\.yaml:2: nodes: unknown key"):
        load_cluster(tmp_path / "bad.yaml")


def test_any_text_survives_being_written_and_read():
    rng = random.Random(1)
    pieces = [*"ab \t\n\r:#-'\"\\{[&*!|>%é\x1b\x85\u2028\ufeff😀", "null", "no", "010", "<<", "---"]
    full = parse_case(FULL.encode(), PATH)
    assert parse_case(dump_case(full).encode(), PATH) == full
    for _ in range(150):
        texts = ["".join(rng.choices(pieces, k=rng.randrange(6))) for _ in range(3)]
        case = msgspec.structs.replace(
            case_of(""),
            issue=texts[0],
            run=f"{texts[1]}x{texts[0]}",
            files={rng.choice(["<<", "a"]): texts[2]},
        )
        assert parse_case(dump_case(case).encode(), PATH) == case


def test_a_mangled_file_is_a_case_or_a_clear_refusal():
    rng = random.Random(2)
    pieces = [
        *"{}[]:,-#&*!|>?'\"\t\n 09\0",
        "\n  ",
        ": ",
        "null",
        "<<: ",
        "&a ",
        "*a",
        "9" * 30,
        "\\ud800",
        "",
    ]
    accepted = 0
    for _ in range(800):
        text = FULL
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(pieces) + text[at + rng.randrange(4) :]
        try:
            parse_case(text.encode(), PATH)
            accepted += 1
        except UsageError as error:
            assert str(error).startswith("case.yaml:")
    assert 0 < accepted < 800


def test_the_schema_agrees_with_the_loader():
    schema = case_schema()
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    for text in [FULL, *(path.read_text() for path in find_cases([bundled("cases")]))]:
        validator.validate(msgspec.to_builtins(yaml.safe_load(text), str_keys=True))
    for fault in ("timout: 1", "series: 3", "affected: '5'", "cluster: {nodes: 0}", "symptom: {exits: 1}"):
        assert not validator.is_valid(yaml.safe_load(PASSING + fault))


def test_the_manual_s_examples_are_valid():
    manual = (Path(__file__).parents[3] / "docs/use/cases.md").read_text()
    examples = [block.partition("```")[0] for block in manual.split("```yaml\n")[1:]]
    assert [case_of(text).cluster.nodes != 1 for text in examples] == [True, False, True]
    assert [key for key in case_schema()["properties"] if f"| `{key}` |" not in manual] == []
