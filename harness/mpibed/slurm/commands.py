"""The scripts by which Slurm's programs are called: each names the configuration, and some leave notes."""

from pathlib import PurePosixPath

from mpibed.support.tools import SLURM_TOOLS

_SCRIPT = """\
#!/bin/sh
export SLURM_CONF="${{SLURM_CONF:-{top}/slurm.conf}}"
unset MPIBED_STEP
{before}
{command}
"""

# Variables that begin with SLURM reach the tasks' prolog whatever --export says. A target may put a program
# of its own in front of each srun that is a job, by naming it in MPIBED_SRUN.
_BEFORE_SRUN = """\
export SLURM_MPIBED_LAUNCHES=1
case ${{1-}} in -V | --version | -h | --help | --usage | --mpi=list) SLURM_MPIBED_LAUNCHES=0 ;; esac
for word; do
    case ${{word##*/}} in orted | prted | hydra_pmi_proxy) SLURM_MPIBED_LAUNCHES=0 ;; esac
done
[ "$SLURM_MPIBED_LAUNCHES" = 0 ] || [ -z "${{MPIBED_SRUN-}}" ] || exec "$MPIBED_SRUN" {top}/libexec/srun "$@"
exec {top}/libexec/srun "$@"
"""
_BEFORE = {
    "sbatch": """\
: >{top}/jobs/submitted
export SLURM_MPIBED_WAITS=0
for word; do
    case $word in -W | --wait) SLURM_MPIBED_WAITS=1 ;; esac
done""",
    "scancel": ": >{top}/jobs/cancelled",
    # The library must come before the target's, which have some of the same functions.
    "slurmd": """\
export MPIBED_SPOOL={spool} PMIX_MCA_mca_base_component_path={top}/software/pmix
export LD_PRELOAD="{top}/preload/slurm.so${{LD_PRELOAD:+:$LD_PRELOAD}}"
set -- -d {top}/software/bin/slurmstepd "$@\"""",
}

# These fail for lack of accounting, and batch scripts often end with one.
_ACCOUNTING = ("sacct", "sstat")
# The target is the one module there is, and it is loaded already. seff too would need accounting.
_IDLE = ("module", "ml", "seff")
_NOTHING = "#!/bin/sh\nexit 0\n"
_AFTER_PROFILE = "{ ! shopt -q login_shell || PATH=$MPIBED_PATH; unset BASH_ENV MPIBED_PATH; } 2>/dev/null\n"


def scripts(top: PurePosixPath, spool: PurePosixPath) -> dict[str, str]:
    """Return the scripts by their paths under `top`. Those in `bin` are for the user."""

    def script(name: str) -> str:
        program = f'{top}/software/bin/{name} "$@"'
        command = f"{program} || true" if name in _ACCOUNTING else f"exec {program}"
        return _SCRIPT.format(
            top=top, command=command, before=_BEFORE.get(name, "").format(top=top, spool=spool)
        )

    return {
        **{f"bin/{name}": script(name) for name in SLURM_TOOLS - {"srun"}},
        **{f"libexec/{name}": script(name) for name in ("srun", "slurmctld", "slurmd")},
        "bin/srun": f"#!/bin/sh\n{_BEFORE_SRUN.format(top=top)}",
        **{f"bin/{name}": _NOTHING for name in _IDLE},
        "after-profile": _AFTER_PROFILE,
    }
