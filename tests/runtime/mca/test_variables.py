import random

import pytest

from mpibed_runtime.mca.files import read_parameter_file
from mpibed_runtime.mca.help import Console, HelpError
from mpibed_runtime.mca.parameter import Parameter, parse_boolean, parse_integer, verbosity
from mpibed_runtime.mca.variables import Source, Variables, command_line_environment
from mpibed_runtime.series import SERIES

COLOUR = Parameter("test_colour", "none", "A colour", synonyms=("test_hue",), deprecated=("test_tint",))
FLAG = Parameter("test_flag", False, "A flag")
LEVEL = verbosity("test_verbose")


def resolve(environ):
    topics = []
    console = Console("n1", lambda topic, text: topics.append(topic))
    return Variables(environ, SERIES["5.0"], console), topics


@pytest.fixture
def every_source(tmp_path):
    """An environment in which each source sets the variable, and how to remove each, strongest first."""
    (tmp_path / ".openmpi").mkdir()
    files = {
        "override": tmp_path / "openmpi-mca-params-override.conf",
        "tune": tmp_path / "tune.conf",
        "user": tmp_path / ".openmpi/mca-params.conf",
        "site": tmp_path / "openmpi-mca-params.conf",
    }
    for name, path in files.items():
        path.write_text(f"test_colour = early\ntest_colour = {name}\n")
    environ = {
        "HOME": str(tmp_path),
        "OPAL_SYSCONFDIR": str(tmp_path),
        "OMPI_MCA_mca_base_envar_file_prefix": str(files["tune"]),
        "OMPI_MCA_test_colour": "environment",
    }
    return environ, files


def test_each_source_beats_the_weaker_ones(every_source):
    environ, files = every_source
    with_option = environ | command_line_environment({"test_colour": "option"})

    def seen(environ):
        variables, _ = resolve(environ)
        return variables.get(COLOUR), variables.source(COLOUR)

    variables, topics = resolve(with_option)
    assert (variables.get(COLOUR), variables.source(COLOUR)) == ("override", Source.OVERRIDE)
    assert topics == ["overridden-param-set"]
    files["override"].unlink()
    assert seen(with_option) == ("option", Source.COMMAND_LINE)
    assert seen(environ) == ("environment", Source.ENVIRONMENT)
    del environ["OMPI_MCA_test_colour"]
    for name in ("tune", "user", "site"):
        assert seen(environ) == (name, Source.FILE)
        files[name].write_text("")
    assert seen(environ) == ("none", Source.DEFAULT)


def test_the_list_of_files_replaces_the_usual_ones_and_none_drops_the_override(every_source):
    environ, files = every_source
    del environ["OMPI_MCA_test_colour"], environ["OMPI_MCA_mca_base_envar_file_prefix"]
    assert resolve(environ | {"OMPI_MCA_mca_base_param_files": "none"})[0].get(COLOUR) == "none"
    files["override"].unlink()
    listed = f"{files['site']},{files['user']}"
    assert resolve(environ | {"OMPI_MCA_mca_base_param_files": listed})[0].get(COLOUR) == "site"


def test_a_synonym_wins_even_from_a_weaker_source(every_source):
    environ, files = every_source
    files["site"].write_text("test_hue = synonym")
    assert resolve(environ)[0].get(COLOUR) == "override"
    files["override"].unlink()
    assert resolve(environ)[0].get(COLOUR) == "synonym"


def test_a_deprecated_name_works_and_warns():
    variables, topics = resolve(command_line_environment({"test_tint": "red"}))
    assert (variables.get(COLOUR), topics) == ("red", ["deprecated-mca-cli"])


def test_a_value_that_the_library_sets_has_that_source():
    variables, _ = resolve({"OMPI_MCA_test_flag": "1"})
    variables.set(FLAG, False)
    assert (variables.get(FLAG), variables.source(FLAG)) == (False, Source.SET)


def test_undeclared_names_are_listed():
    variables, _ = resolve(command_line_environment({"test_hue": "red", "test_nobody_reads": "1"}))
    assert variables.undeclared() == ["test_nobody_reads"]


@pytest.mark.parametrize(
    ("text", "value"),
    [("10", 10), ("010", 8), ("0x10", 16), ("-3", -3), ("2k", 2048), ("1M", 1 << 20), ("high", 0), ("", 0)],
)
def test_integers(text, value):
    assert parse_integer(text) == value


def test_integers_round_trip_in_every_base():
    generator = random.Random(1)
    for _ in range(300):
        number, shift = generator.randrange(1 << 30), generator.randrange(4)
        text = generator.choice([str(number), f"0{number:o}", hex(number)]) + ["", "k", "m", "g"][shift]
        assert parse_integer(text) == number << 10 * shift


def test_booleans_and_verbosity_names():
    assert all(map(parse_boolean, ["1", "7", "true", "T", "enabled", "yes", "y"]))
    assert not any(map(parse_boolean, ["0", "false", "f", "disabled", "no", "N"]))
    assert resolve({"OMPI_MCA_test_verbose": "debug"})[0].get(LEVEL) == 80


@pytest.mark.parametrize("parameter", [FLAG, LEVEL])
def test_a_bad_value_lists_the_valid_ones(parameter):
    variables, _ = resolve({f"OMPI_MCA_{parameter.name}": "banana"})
    with pytest.raises(HelpError, match=r"(?s)banana.*environment.*an integer, or one of"):
        variables.get(parameter)


def test_a_file_as_people_save_it(tmp_path):
    path = tmp_path / "site.conf"
    text = '# note\r\n\r\n  btl="self,tcp" \r\n--mca pml ob1 -x A=1 -mca osc "^ucx" # why\r\nempty =\r\n'
    path.write_bytes(text.encode("utf-8-sig"))
    assert read_parameter_file(path) == (
        {"btl": "self,tcp", "pml": "ob1", "osc": "^ucx", "empty": ""},
        ["A=1"],
    )


@pytest.mark.parametrize("line", ["btl self", "--mca btl", "--np 2", "a b = c", "-x 'open"])
def test_a_bad_line_is_named(tmp_path, line):
    path = tmp_path / "site.conf"
    path.write_text(f"pml = ob1\n{line}\n")
    with pytest.raises(HelpError, match="Line 2"):
        read_parameter_file(path)


def test_any_file_is_read_or_refused_with_a_message(tmp_path):
    generator = random.Random(2)
    pieces = [b"a", b"=", b" ", b"\n", b"--mca", b"-x", b"#", b"'", b"\0", b"\xff", b"\\"]
    refused = 0
    for _ in range(300):
        (tmp_path / "f").write_bytes(b"".join(generator.choices(pieces, k=generator.randrange(8))))
        try:
            read_parameter_file(tmp_path / "f")
        except HelpError:
            refused += 1
    assert 0 < refused < 300


def test_a_missing_tune_file_is_an_error():
    with pytest.raises(HelpError, match=r"gone\.conf does not exist"):
        resolve({"OMPI_MCA_mca_base_envar_file_prefix": "gone.conf"})
