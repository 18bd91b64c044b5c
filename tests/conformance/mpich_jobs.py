"""Runs inside a target, in a built copy of MPICH's suite: each program of wanted.json, into results.json."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path


def problem_of(program, ranks, settings, seconds):
    if not program.exists():
        return "it did not compile; see build.log"
    values = [setting.partition("=") for setting in settings]
    arguments = [value for key, _, value in values if key == "arg"]
    environment = os.environ | dict(value.split("=", 1) for key, _, value in values if key == "env")
    job = ["mpirun", "--oversubscribe", "--timeout", seconds, "-n", ranks, f"./{program.name}", *arguments]
    log = Path(f"{program}.log")
    started = time.monotonic()
    with log.open("wb") as output:
        command = ["timeout", "-k", "2", str(int(seconds) + 10), *job]
        done = subprocess.run(command, cwd=program.parent, env=environment, stdout=output, stderr=output)
    if time.monotonic() - started > int(seconds):
        return f"it passed {seconds} s"
    text = log.read_text(errors="replace")
    if done.returncode or not re.search(r"^ *No Errors *$", text, re.M | re.I):
        first = next((line for line in text.splitlines() if line.strip("- ")), "")
        return f"status {done.returncode}: {first.strip()[:150]}"
    return ""


results = Path("results.json")
known = json.loads(results.read_text()) if results.exists() else {}
for name, (ranks, *settings) in json.loads(Path("wanted.json").read_text()).items():
    known[name] = problem_of(Path(name), ranks, settings, sys.argv[1])
    Path("results.new").write_text(json.dumps(known, indent=0))
    os.replace("results.new", results)
