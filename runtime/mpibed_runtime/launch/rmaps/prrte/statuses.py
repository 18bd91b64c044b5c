"""The exit statuses of 5.0's mpirun when placement fails: PRRTE's error codes, modulo 256."""

REFUSED = 213  # PRTE_ERR_SILENT, after a help message
BAD_PARAMETER = 251
OUT_OF_RESOURCE = 254
MAP_FAILED = 77  # the job's state, where no error code was set
BAD_DIRECTIVE = 255
NO_RANKFILE = 229
RESOURCE_BUSY = 252
