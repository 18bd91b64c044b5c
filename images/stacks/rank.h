/* Return the rank that a launcher gave this process or one of its ancestors, or NULL. */
static inline const char *rank_number(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMI_ID", "PMIX_RANK"};
    static const char *const daemons[] = {"orted", "prted", "hydra_pmi_proxy"};
    for (size_t i = 0; i < sizeof daemons / sizeof *daemons; i++)
        if (strcmp(program_invocation_short_name, daemons[i]) == 0)
            return NULL; /* srun starts these as tasks too */
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (getenv(names[i]))
            return getenv(names[i]);
    return getenv("SLURM_STEP_ID") ? getenv("SLURM_PROCID") : NULL;
}
