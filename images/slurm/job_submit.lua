-- Takes out of each request what names a part of the reporter's site and changes nothing for MPI, so that a
-- pasted command or batch script is not refused for it.

local SITE_FIELDS = { "features", "batch_features", "prefer", "licenses", "qos", "reservation", "burst_buffer" }

local function exists(path)
    local file = io.open(path)
    return file and file:close()
end

-- `nodes` is put before this file: a table with each node's name as a key.
local function names_our_nodes(list)
    local stem = list:match("^[^%[,]*")
    for name in pairs(nodes) do
        if name == stem or (list:sub(#stem + 1, #stem + 1) == "[" and name:sub(1, #stem) == stem) then
            return true
        end
    end
end

-- Output for a directory that only the site has goes to the working directory.
local function keep_output(job, field)
    local directory, name = (job[field] or ""):match("^(.+)/([^/]+)$")
    if directory and not directory:find("%%") then
        if not exists(directory:sub(1, 1) == "/" and directory or job.work_dir .. "/" .. directory) then
            job[field] = name
        end
    end
end

local function adapt_batch_job(job)
    if not exists(job.work_dir) and job.environment.SLURM_SUBMIT_DIR then
        job.work_dir = job.environment.SLURM_SUBMIT_DIR
    end
    keep_output(job, "std_out")
    keep_output(job, "std_err")
    -- Only root could fetch a login's environment with `su`. The tasks' prolog supplies it.
    if job.environment.SLURM_GET_USER_ENV then
        job.environment.SLURM_GET_USER_ENV = "0"
    end
end

function slurm_job_submit(job, partitions, user)
    job.partition = ""
    for _, field in ipairs(SITE_FIELDS) do
        if job[field] then
            job[field] = ""
        end
    end
    if job.exc_nodes and not names_our_nodes(job.exc_nodes) then
        job.exc_nodes = ""
    end
    if job.script then
        adapt_batch_job(job)
    end
    return slurm.SUCCESS
end

function slurm_job_modify(job, record, partitions, user)
    return slurm.SUCCESS
end
