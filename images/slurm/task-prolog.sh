#!/bin/sh
# Slurm runs this before each task and each batch script, in its environment, and applies the lines that it
# prints. mpibed puts `variables` and `logins/NODE` beside it.
here=${0%/*}

set_variable() { printf 'export %s=%s\n' "$1" "$2"; }

# A task inherits the variables that describe its caller's node. `own NAME VALUE...` replaces any of these
# values, which the nodes have, with this node's. One that the script has set stays.
own() {
    name=$1
    shift
    eval "given=\${$name-} wanted=\${login_$name-}"
    for value; do
        [ "$given" = "$value" ] || continue
        if [ -n "$wanted" ]; then set_variable "$name" "$wanted"; else echo "unset $name"; fi
        return
    done
}

# Under --export=NONE a task lacks what a login has, and with it the target.
restore() {
    [ -z "${MPIBED_NODE-}" ] || return 0
    for name; do
        eval "given=\${$name-} wanted=\${login_$name-}"
        [ -n "$given" ] && [ "$name" != PATH ] || set_variable "$name" "$wanted"
    done
}

. "$here/logins/$SLURMD_NODENAME"
. "$here/variables"

binding=$login_TMPDIR/.slurm/bound.$SLURM_TASK_PID
if [ -e "$binding" ] && read -r cpus <"$binding"; then
    set_variable MPIBED_BOUND "$cpus"
else
    echo "unset MPIBED_BOUND"
fi

# The tasks of an srun that mpirun has called are daemons, and not ranks.
if [ -n "${SLURM_STEP_ID-}" ] && [ "${SLURM_MPIBED_LAUNCHES-}" = 1 ]; then
    set_variable MPIBED_STEP "slurm-$SLURM_JOB_ID-$SLURM_STEP_ID"
    [ -z "${SLURM_MPIBED_STARTER-}" ] || set_variable MPIBED_TASK_STARTER "$SLURM_MPIBED_STARTER"
fi

if [ -z "${SLURM_STEP_ID-}" ]; then # a batch script
    PATH=$login_PATH readlink "/proc/$SLURM_TASK_PID/fd/1" "/proc/$SLURM_TASK_PID/fd/2" \
        >"$here/jobs/$SLURM_JOB_ID.outputs"
    [ "${SLURM_MPIBED_WAITS-}" != 1 ] || : >"$here/jobs/$SLURM_JOB_ID.reported"
    # With `#!/bin/bash -l`, the system's profile takes the target off PATH. Bash reads BASH_ENV after it.
    if [ -z "${BASH_ENV-}" ]; then
        set_variable BASH_ENV "$here/after-profile"
        if [ -n "${MPIBED_NODE-}" ]; then path=$PATH; else path=$login_PATH; fi
        set_variable MPIBED_PATH "$path"
    fi
fi
exit 0
