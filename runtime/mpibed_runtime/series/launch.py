"""How the series differ in launch. The exit statuses were measured on 4.1.6 and 5.0.10."""

from typing import NamedTuple


class LaunchProfile(NamedTuple):
    #: The prefixes under which mpirun reads its own MCA variables. The last one wins.
    variable_prefixes: tuple[str, ...]
    #: The plm components whose `agent` and `args` variables are read. Between equally strong sources, the
    #: first one wins.
    agent_components: tuple[str, ...]
    #: Whether a daemon runs as root only if mpirun passes --allow-run-as-root on to it.
    daemon_refuses_root: bool
    #: Whether -x and mca_base_env_list may be used together.
    mixes_exports: bool
    #: Whether a rank also gets OMPI_WORLD_SIZE and OMPI_WORLD_LOCAL_SIZE.
    has_world_aliases: bool
    #: Whether a rank prints its binding under ess_base_verbose.
    ess_reports_binding: bool
    #: Templates for the start of each line under --tag-output and --timestamp-output.
    output_tag: str
    timestamp: str
    #: Whether a spawned job gets mpirun's -x variables and output tags, and takes keys such as PMIX_HOST.
    spawn_keeps_exports: bool
    tags_spawned_output: bool
    spawn_takes_pmix_keys: bool
    #: Whether a task of srun with no PMIx server runs as a singleton.
    has_singleton_tasks: bool
    #: mpirun's exit status for each of these failures.
    not_on_path_status: int
    not_executable_status: int
    bad_directory_status: int
    no_agent_status: int
    timeout_status: int
    #: The same for a host outside Slurm's allocation. With 0, such a host is passed over.
    unallocated_host_status: int
    unallocated_hostfile_status: int


V41 = LaunchProfile(
    variable_prefixes=("OMPI_MCA_",),
    agent_components=("rsh",),
    daemon_refuses_root=False,
    mixes_exports=False,
    has_world_aliases=False,
    ess_reports_binding=True,
    output_tag="<{stream}>:",
    timestamp="{time}",
    spawn_keeps_exports=True,
    tags_spawned_output=True,
    spawn_takes_pmix_keys=False,
    has_singleton_tasks=False,
    not_on_path_status=134,
    not_executable_status=132,
    bad_directory_status=135,
    no_agent_status=243,
    timeout_status=110,
    unallocated_host_status=0,
    unallocated_hostfile_status=1,
)
V50 = LaunchProfile(
    variable_prefixes=("OMPI_MCA_", "PRTE_MCA_"),
    agent_components=("ssh", "rsh"),
    daemon_refuses_root=True,
    mixes_exports=True,
    has_world_aliases=True,
    ess_reports_binding=False,
    output_tag="<{stream}>: ",
    timestamp="[{time}]",
    spawn_keeps_exports=False,
    tags_spawned_output=False,
    spawn_takes_pmix_keys=True,
    has_singleton_tasks=True,
    not_on_path_status=66,
    not_executable_status=183,
    bad_directory_status=181,
    no_agent_status=250,
    timeout_status=241,
    unallocated_host_status=213,
    unallocated_hostfile_status=250,
)
