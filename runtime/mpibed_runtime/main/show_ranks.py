"""`mpibed-show-ranks`: has each mpirun on this node print and record where its ranks are."""

import os

from mpibed_runtime.launch.hangs.inspection import ask_all


def main(argv: list[str]) -> int:
    ask_all(os.environ)
    return 0
