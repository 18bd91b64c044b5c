# A node of the docker back end. mpibed builds this on first use, and copies in everything else as it runs.
ARG BASE=python:3.11-slim
FROM ${BASE}

# What reproducers build and debug with. A base that has all of this, as base-image.sh makes, needs no network here.
RUN if ! ( for tool in python3 ip ps gcc g++ gfortran addr2line make cmake gdb; do command -v $tool || exit; done; \
        test -e /usr/include/stdio.h && test -e /etc/protocols ) >/dev/null; then \
        apt-get update \
        && apt-get install -y --no-install-recommends iproute2 procps netbase \
            gcc g++ gfortran libc6-dev make cmake gdb \
            $(command -v python3 >/dev/null || echo python3) \
        && rm -rf /var/lib/apt/lists/*; \
    fi

# python:3.11-slim comes with no byte code, and a job's user cannot write it: each rank would compile it anew.
RUN python3 -c 'import compileall, os, re; \
    compileall.compile_dir(os.path.dirname(os.__file__), quiet=2, rx=re.compile("/(tests?|site-packages)/"))'
