# shellcheck shell=bash
# Linters, unit tests and fuzzing.

need_test_tools() {
    need_build_tools
    need libgtest-dev libgmock-dev
    unpack prometheus
    unpack prometheus-node-exporter
}

# unpack DEBIAN-PACKAGE: puts its programs on PATH, where installing it would start a server.
unpack() {
    PATH=$CACHE/$1/usr/bin:$PATH
    [[ ! -x $CACHE/$1/usr/bin/$1 ]] || return 0
    quietly apt-get update || true
    mkdir -p "$CACHE"
    (cd "$(mktemp -d)" && quietly apt-get download "$1" && dpkg -x "$1"_*.deb "$CACHE/$1" && rm -r "$PWD")
}

style() {
    need clang-format git shellcheck
    say 'clang-format and shellcheck'
    sources '*.cpp' '*.h' | xargs clang-format --dry-run --Werror
    { sources '*.bash' '*.bats' '*.nhc' && sources ':!*.md' | xargs grep -lIE -m1 '^#!/bin/(ba)?sh$'; } | sort -u |
        xargs -P"$(nproc)" -n12 shellcheck -x
}

tidy() {
    need_test_tools
    need clang-tidy jq
    say clang-tidy
    # It reads each folder as one file, as the compiler does. The analyser looks into the files that
    # such a file includes only if its path has this word.
    local folder=build/UnifiedSource
    quietly cmake -S . -B $folder -DIBP_LAB=ON -DIBP_FUZZ=ON
    cp tests/.clang-tidy $folder/tests
    export -f quietly
    # shellcheck disable=SC2016 # the inner shell expands it
    jq -r '.[].file' $folder/compile_commands.json |
        xargs -P"$(nproc)" -n1 bash -c 'quietly clang-tidy -p "$0" --quiet "$1"' $folder
}

lint() {
    style
    tidy
}

# run_unit_tests BUILD [CTEST FLAG...]
run_unit_tests() {
    ctest --test-dir "build/$1" -j"$(($(nproc) * 2))" --no-tests=error --output-on-failure "${@:2}" | grep -v '^ *Start \|Passed .* sec$'
}

plain_unit_tests() {
    need_test_tools
    say 'unit tests'
    build_plain
    run_unit_tests plain
}

alerts() {
    say 'the alerts, under Prometheus and node_exporter'
    need bats curl jq
    COMMAND=build/plain/cli/ib-preflight bats --tap --print-output-on-failure tests/prometheus.bats
}

# UBSan's checks of each pointer would add half to the build's time, and ASan catches a wrong one when it is used.
build_sanitized() {
    say 'building under ASan and UBSan'
    build sanitized -DIBP_CAPTURES="$CAPTURES" -DCMAKE_BUILD_TYPE=None -DIBP_STATIC_LIBSTDCXX=OFF \
        -DCMAKE_CXX_FLAGS='-g1 -fsanitize=address,undefined -fno-sanitize=null,alignment,vptr,pointer-overflow -fno-sanitize-recover=all'
}

# shellcheck disable=SC2120 # ./dev passes flags for ctest
sanitized_unit_tests() {
    say 'unit tests under ASan and UBSan' "$@"
    run_unit_tests sanitized "$@"
}

quick() {
    style
    plain_unit_tests
}

unit() {
    plain_unit_tests
    alerts
    build_sanitized
    sanitized_unit_tests
}

# fuzz [SECONDS FOR EACH PARSER]
fuzz() {
    need_build_tools
    need clang libclang-rt-dev
    quietly cmake -S . -B build/fuzz -DCMAKE_CXX_COMPILER=clang++ -DIBP_FUZZ=ON -DIBP_STATIC_LIBSTDCXX=OFF -DCMAKE_BUILD_TYPE=None \
        -DCMAKE_CXX_FLAGS='-O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'
    quietly cmake --build build/fuzz -j"$(nproc)" --target fuzz
    local name
    for name in sizes settings host_lists pmi_replies dat_conf resources probe_replies captures summaries fabric_messages \
        findings job_files job_variables histories logs job_logs; do
        say "fuzzing $name"
        mkdir -p "build/fuzz/corpus/$name"
        PROPERTY=$name build/fuzz/tests/fuzz -verbosity=0 -print_funcs=0 -max_len=2048 -print_final_stats=1 -timeout=10 -max_total_time="${1:-60}" \
            -artifact_prefix="build/fuzz/$name-" "build/fuzz/corpus/$name"
    done
}
