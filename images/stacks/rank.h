/* Return the rank that a launcher gave this process or one of its ancestors, or NULL.
 *
 * Slurm gives a task's variables to its prolog too, and to the daemons that mpirun starts with srun. So a
 * task counts only if images/slurm/task-prolog.sh has named its step. */
static inline const char *rank_number(void)
{
    if (getenv("OMPI_COMM_WORLD_RANK"))
        return getenv("OMPI_COMM_WORLD_RANK");
    if (strcmp(program_invocation_short_name, "hydra_pmi_proxy") == 0)
        return NULL;
    if (getenv("MPIBED_PROXY")) /* see images/preload/probe.c */
        return getenv("PMI_RANK") ?: getenv("PMI_ID");
    return getenv("MPIBED_STEP") ? getenv("SLURM_PROCID") : NULL;
}
