"""All that it takes to make a trial again."""

from collections.abc import Mapping
from typing import NamedTuple

from mpibed.hunting.programs.choices import Choices, Option
from mpibed.hunting.programs.configurations import Configuration
from mpibed.hunting.programs.families import FAMILIES
from mpibed.hunting.programs.trial import Abilities, Trial

START = "start"  # the family of the one trial that makes no call between MPI_Init and MPI_Finalize


class Subject(NamedTuple):
    family: str
    decisions: Mapping[str, Option]
    configuration: Configuration
    copies: int = 1  # how often it runs in a row, for a race

    def trial(self, abilities: Abilities) -> Trial:
        return write_trial(self.family, Choices(self.decisions), abilities, self.configuration)


def _write_nothing(trial: Trial) -> None:
    trial.one("operation", ("Init",))


def write_trial(family: str, choices: Choices, abilities: Abilities, configuration: Configuration) -> Trial:
    """Raise `Illegal` if the choices lead to no correct program."""
    trial = Trial(choices, abilities, configuration.node_of_rank)
    FAMILIES.get(family, _write_nothing)(trial)
    trial.program.free()
    return trial
