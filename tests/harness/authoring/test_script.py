import random
import shlex

from mpibed.authoring.script import commands, edited, launches, removal


def test_words_are_what_the_shell_would_pass():
    generator = random.Random(3)
    for _ in range(300):
        words = ["".join(generator.choices("ab '\"\\;#$<(", k=generator.randrange(1, 6))) for _ in range(4)]
        script = "x " + generator.choice([" ", " \\\n  "]).join(map(shlex.quote, words)) + " 2>&1 >out # y"
        assert [[word.text for word in command.words] for command in commands(script)] == [["x", *words]]


def test_a_here_document_holds_no_command():
    script = "cat >f <<'E'\nmpirun -n 1 a\nE\nif X=1 time $(which mpirun) -n 2 b; then echo mpirun; fi"
    assert [[word.text for word in launch.words[1:]] for launch in launches(script)] == [["-n", "2", "b"]]


def test_an_edit_leaves_the_rest_as_typed():
    script = "mpirun --mca a 'b c' \\\n  -n \"$N\"  x # note"
    (launch,) = launches(script)
    assert edited(script, [removal(script, launch.words_of(launch.options[0]))]) == 'mpirun -n "$N"  x # note'
