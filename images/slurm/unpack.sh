#!/bin/sh
# Writes to standard output a tar archive of Slurm, made from the packages in this system's apt sources.
# It needs no root and installs nothing. The archive holds every library down to the C library and its
# loader, so that it runs on any Linux of this processor, from $top/software, with the preload libraries in
# $top/preload. Scratch files go in the current directory.
set -eu
exec 3>&1 >&2
export LC_ALL=C
command -v apt-get >/dev/null || { echo "this system has no apt"; exit 1; }
here=$PWD
mkdir -p cache lists/partial packages root slurm/bin slurm/lib
options="-q -o Dir::Cache=$here/cache -o Dir::Cache::pkgcache=pkgcache.bin -o Dir::State::status=/dev/null
    -o Acquire::Retries=1 -o Acquire::http::Timeout=15 -o Acquire::Languages=none -o Debug::NoLocking=1"

# Prints the packages and the libraries that they depend on. The rest of what they ask for, such as munge
# and hwloc's plug-ins, serves a real installation only.
with_libraries() {
    known=
    while [ $# -gt 0 ]; do
        known="$known $*"
        set -- $(apt-cache $options depends --important "$@" | awk -v known="$known " '
            $1 ~ /^(Pre)?Depends:$/ && $2 ~ /^z?lib/ && $2 !~ /-(dev|plugins)$/ && !index(known, " " $2 " ") &&
                !seen[$2]++ { print $2 }')
    done
    echo "$known"
}

download() {
    # The name of PMIx's library package changes from release to release; that of its headers does not.
    pmix=$(apt-cache $options depends --important libpmix-dev | awk '$2 ~ /^libpmix/ { print $2 }')
    names=$(with_libraries slurmctld slurmd slurm-client slurm-wlm-basic-plugins patchelf $pmix)
    (cd packages && apt-get $options download $names)
}

# The system's own lists may be missing or stale, and only root may renew them.
if ! download 2>/dev/null; then
    options="$options -o Dir::State::Lists=$here/lists"
    rm -f cache/*.bin packages/*
    # The hooks of an update write to the system.
    printf '#clear APT::Update::%s;\n' Pre-Invoke Post-Invoke Post-Invoke-Success >no-hooks.conf
    apt-get $options -c no-hooks.conf update || true
    download
fi

for package in packages/*.deb; do
    dpkg-deb -x "$package" root
done
dpkg-deb -f packages/slurmd_*.deb Version >slurm/version
for name in sacct salloc sattach sbatch sbcast scancel scontrol sinfo squeue srun sstat; do
    cp root/usr/bin/$name slurm/bin
done
for name in slurmctld slurmd slurmstepd; do
    cp root/usr/sbin/$name* slurm/bin/$name
done
cp -RL root/usr/lib/*/slurm-wlm slurm/plugins
cp -RL root/usr/lib/*/pmix2/lib/pmix slurm/pmix 2>/dev/null || mkdir slurm/pmix
for library in root/lib/*-linux-*/*.so.* root/usr/lib/*-linux-*/*.so.*; do
    case ${library##*.so.} in
    *.*) ;; # a library's full name, beside the one that programs ask for
    *) [ ! -f "$library" ] || cp -L "$library" slurm/lib ;;
    esac
done
mv slurm/lib/ld*.so.* slurm/loader

# Slurm's daemons execute themselves, so a script that calls the loader would not do.
patch() { slurm/loader --library-path slurm/lib root/usr/bin/patchelf "$@"; }
for program in slurm/bin/*; do
    patch --set-interpreter "$top/software/loader" "$program"
    patch --force-rpath --set-rpath "$top/software/lib:$top/software/plugins" "$program"
    patch --add-needed "$top/preload/slurm.so" "$program"
done
# A library with a search path of its own would not use the program's.
for library in slurm/lib/* slurm/plugins/*.so slurm/pmix/*.so; do
    [ ! -f "$library" ] || [ -z "$(patch --print-rpath "$library")" ] || patch --remove-rpath "$library"
done
tar -c -C slurm . >&3
