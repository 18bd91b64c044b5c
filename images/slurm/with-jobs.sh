#!/usr/bin/env bash
# with-jobs.sh COMMAND...                runs the command, and then waits for the batch jobs it has submitted.
# with-jobs.sh --batch SCRIPT [ARG...]   submits the script, and shows its output as it comes.
# The status is the command's. If that is 0, it is that of the first failed job that sbatch did not wait for.
here=${0%/*}

wait_for_jobs() {
    while [[ $("$here/bin/squeue" --noheader --states=PD,CF,R,S --Format=batchflag) == *1* ]]; do
        if ((SECONDS < 2)); then sleep 0.1; else sleep 0.4; fi
    done
}

status_of_jobs() {
    local job id state status signal result=0
    local pattern='^JobId=([0-9]+) .* JobState=([A-Z_]+) .* BatchFlag=1 .*ExitCode=([0-9]+):([0-9]+) '
    while read -r job; do
        [[ ${job%% RunTime=*}\  =~ $pattern ]] || continue
        id=${BASH_REMATCH[1]} state=${BASH_REMATCH[2]} status=${BASH_REMATCH[3]} signal=${BASH_REMATCH[4]}
        [ ! -e "$here/jobs/$id.reported" ] || continue
        : >"$here/jobs/$id.reported"
        [ "$state" != CANCELLED ] || [ ! -e "$here/jobs/cancelled" ] || continue # the script meant that
        ((signal == 0)) || status=$((128 + signal))
        ((status != 0)) || [[ $state == COMPLET* ]] || status=1
        ((result != 0)) || result=$status
    done < <("$here/bin/scontrol" --oneliner show jobs)
    return "$result"
}

if [ "$1" = --batch ]; then
    stdout=$here/stdout.$$ stderr=$here/stderr.$$
    mkfifo "$stdout" "$stderr" || exit
    cat "$stdout" &
    cat "$stderr" >&2 &
    # Holding the pipes open lets the readers end even if the job never starts.
    exec 3>"$stdout" 4>"$stderr"
    set -- "$here/bin/sbatch" --quiet --output="$stdout" --error="$stderr" "${@:2}"
fi

trap : INT QUIT # these are for the command
"$@" 3>&- 4>&-
status=$?
trap - INT QUIT
[ -e "$here/jobs/submitted" ] || exit $status
unset "${!SQUEUE_@}" "${!SCONTROL_@}"
wait_for_jobs
exec 3>&- 4>&-
# A process that the job left behind may still hold the pipes.
for _ in {1..50}; do
    [ -n "$(jobs -r)" ] || break
    sleep 0.02
done
status_of_jobs
exit $((status ? status : $?))
