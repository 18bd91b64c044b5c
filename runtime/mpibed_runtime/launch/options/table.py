"""Every option of mpirun in both series: its spellings, how many values it takes, and whether it is modelled.

The names are those of schizo_ompi.c in Open MPI 4.1 and PRRTE 3.0. One leading dash is as good as two.
"""

from typing import NamedTuple

from mpibed_runtime.series.placement import LauncherKind


class Spec(NamedTuple):
    """`name` is the usual spelling. `arity` is how many words follow the option."""

    name: str
    arity: int
    modelled: bool


_Table = dict[tuple[LauncherKind, ...], str]

# The keys are the launchers that have the options. An entry is `name|other spelling|...`, then one `=` for
# each value. For example, `mca|gmca==` is --mca, also spelled --gmca, and takes two values.
_MODELLED: _Table = {
    (LauncherKind.ORTE, LauncherKind.PRRTE): """
        help|h version|V verbose|v allow-run-as-root np|n|c= host|H= hostfile|machinefile= default-hostfile=
        x= mca|gmca== tune|am= wdir|wd= path= prefix= noprefix app= stdin= timeout= report-state-on-timeout
        get-stack-traces tag-output timestamp-output merge-stderr-to-stdout leave-session-attached
        map-by= rank-by= bind-to= rankfile|rf= cpu-set= cpu-list= use-hwthread-cpus oversubscribe
        nooversubscribe nolocal bynode bycore byslot bind-to-core cpus-per-proc|cpus-per-rank=
        npernode|N= pernode npersocket= ppr= do-not-launch report-bindings display-map display-allocation
    """,
    (LauncherKind.ORTE,): "quiet|q bind-to-socket do-not-resolve",
    (LauncherKind.PRRTE,): """
        mca|omca|gomca== prtemca== pmixmca== tune|amca= map-by|mapby= rank-by|rankby= bind-to|bindto= display=
        output= runtime-options|rtos= hetero-nodes
    """,
}
_NOT_MODELLED: _Table = {
    (LauncherKind.ORTE, LauncherKind.PRRTE): """
        report-pid= report-uri= report-child-jobs-separately xml output-filename= xterm= launch-agent=
        preload-binary|s preload-files= max-vm-size= display-devel-map debug debug-daemons debug-daemons-file
        show-progress enable-recovery disable-recovery max-restarts= continuous personality= output-proctable
    """,
    (LauncherKind.ORTE,): """
        hnp= xml-file= index-argv-by-rank sstore-load= ompi-server= cartofile|cf= display-topo
        display-diffable-map display-devel-allocation set-cwd-to-session-dir tv debugger= debug-devel|d
        use-regexp report-events= crdebug novm dvm fwd-mpirun-port enable-instant-on-support
    """,
    (LauncherKind.PRRTE,): """
        parseable|parsable|p dvm= tmpdir= forward-signals= stop-on-exec stop-in-init stop-in-app
        spawn-timeout= no-aggregate-help pset= fwd-environment memory-alloc-kinds= gpu-support=
        app-pmix-prefix= no-app-prefix
        with-ft= initial-errhandler= display-comm display-comm-finalize soft arch= file= output-directory=
        display-topo= stream-buffering=
    """,
}


def spellings(launcher: LauncherKind) -> dict[str, Spec]:
    """Return the options of one launcher under each of their spellings, without dashes."""
    return _read_table(_MODELLED, launcher, modelled=True) | _read_table(
        _NOT_MODELLED, launcher, modelled=False
    )


def _read_table(table: _Table, launcher: LauncherKind, modelled: bool) -> dict[str, Spec]:
    found: dict[str, Spec] = {}
    for launchers, entries in table.items():
        if launcher in launchers:
            for entry in entries.split():
                names = entry.rstrip("=").split("|")
                found |= dict.fromkeys(names, Spec(names[0], entry.count("="), modelled))
    return found
