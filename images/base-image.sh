#!/bin/bash
# Build a base for the node image from this machine's Debian sources, with no container registry.
# Usage: base-image.sh [TAG [PACKAGE,PACKAGE...]]. With packages, the image has those instead.
set -euo pipefail

tag=${1:-mpibed-base:local}
# All that the Dockerfile would otherwise install, so that it builds on this base with no network.
packages=${2:-python3,iproute2,procps,netbase,gcc,g++,gfortran,libc6-dev,make,cmake,gdb}

fail() {
    echo "base-image: $1" >&2
    exit 1
}

command -v mmdebstrap >/dev/null || fail "mmdebstrap is missing. Install it: apt-get install mmdebstrap"
docker version >/dev/null || fail "the Docker engine does not answer. Start it, or set DOCKER_HOST."

suite=$(. /etc/os-release && echo "${VERSION_CODENAME:-}")
# shellcheck disable=SC2016  # apt expands the fields
sources=$(apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) $(COMPONENT)' \
    'Created-By: Packages' 'Origin: Debian' | sort -u)
[ -n "$sources" ] || fail "apt knows no Debian source. This needs a Debian host, after apt-get update."

# Through a file, so that a bootstrap that fails half way is never imported.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# The hook keeps this machine's mirrors, resolver and name out of the image.
# shellcheck disable=SC2016  # mmdebstrap passes the root as $1
mmdebstrap --variant=essential --include="$packages" \
    --dpkgopt='path-exclude=/usr/share/'{man,doc,locale,info}'/*' \
    --dpkgopt='path-include=/usr/share/doc/*/copyright' \
    --customize-hook='cd "$1" && rm -f etc/apt/sources.list etc/apt/sources.list.d/* etc/apt/apt.conf.d/99mmdebstrap && : >etc/resolv.conf && : >etc/hostname' \
    "$suite" - - <<<"$sources" >"$scratch/root.tar"
docker import "$scratch/root.tar" "$tag" >/dev/null
echo "Built $tag."
[ $# -gt 1 ] || echo "Use it with: export MPIBED_BASE_IMAGE=$tag"
