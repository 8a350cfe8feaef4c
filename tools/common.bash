# shellcheck shell=bash
# What ./dev's commands share. They run from the top of the checkout.

CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/ib-preflight
VERSION=$(sed -n 's/^project(ib-preflight VERSION \([0-9.]*\).*/\1/p' CMakeLists.txt)
CAPTURES=$(realpath -m "${CAPTURES:-../shared/captures}")
export CACHE VERSION

say() { printf '\n== [%d:%02d] %s\n' $((SECONDS / 60)) $((SECONDS % 60)) "$*"; }

# Shows a command's output only if it fails.
quietly() {
    local log
    log=$("$@" 2>&1) || { echo "$log" >&2 && return 1; }
}

# need DEBIAN-PACKAGE...
need() {
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$@" 2>&1 | sort -u) != installed ]] || return 0
    say "installing $*"
    # Another source's failure is no reason to stop; install says so if a package cannot be had.
    quietly apt-get update || true
    DEBIAN_FRONTEND=noninteractive quietly apt-get install -y --no-install-recommends "$@"
}

need_build_tools() {
    need g++ cmake make git scdoc libcap-dev libcli11-dev libibverbs-dev libopenmpi-dev libpmix-dev libslurm-dev nlohmann-json3-dev
}

# build NAME [CMAKE FLAG...]: into build/NAME.
build() {
    quietly cmake -S . -B "build/$1" -DIBP_WERROR=ON "${@:2}"
    quietly cmake --build "build/$1" -j"$(nproc)"
}

# The optimised build that the unit tests, the bookworm guest and the benchmarks share.
# build_plain [TARGET...]
build_plain() {
    quietly cmake -S . -B build/plain -DIBP_WERROR=ON -DIBP_LAB=ON -DCMAKE_INSTALL_PREFIX=/usr -DIBP_CAPTURES="$CAPTURES"
    quietly cmake --build build/plain -j"$(nproc)" --target "${@:-all}"
}

# sources PATHSPEC...: with new files, and without deleted ones.
sources() {
    local file
    git ls-files --cached --others --exclude-standard -- "$@" | while read -r file; do
        [[ ! -e $file ]] || echo "$file"
    done
}
