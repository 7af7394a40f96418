# shellcheck shell=bash
# Sourced by every stage. A stage runs all its checks, and fails if any of them did.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

root=$PWD
work=$root/build-ci
# shellcheck disable=SC2034 # for the stages
cuda_libraries=$work/cuda/targets/$(uname -m)-linux arm_libraries=$work/arm-libraries
stage=$(basename "$0")
results=$work/results/$stage
failed=false
MAKEFLAGS="--silent --no-print-directory --output-sync --jobs=$(nproc) -- V=1 LIBTOOLFLAGS=--silent"
export MAKEFLAGS
# configure and libtool would choose bash, which takes half as long again.
export CONFIG_SHELL=/bin/sh
# The builds that are configured with these share their objects.
# shellcheck disable=SC2034 # for the stages
shared_compiler=("CC=$root/.ci/cc" CFLAGS=-O2)

mkdir -p "$work/results"
: >"$results"
trap 'if $failed; then exit 1; fi' EXIT

# record COUNT passed|failed|skipped NAME
record() {
    echo "$1 $2 $stage: $3" >>"$results"
}

# check NAME COMMAND...
check() {
    local name=$1 start=$SECONDS outcome=passed
    shift
    "$@" || outcome=failed failed=true
    record 1 $outcome "$name"
    echo "-- $name: $outcome in $((SECONDS - start)) s"
}

# require NAME COMMAND...: a check without which the rest of the stage means nothing.
require() {
    check "$@"
    ! $failed || exit 1
}

skip() {
    record 1 skipped "$1"
    echo "-- $1: skipped"
}

# run_tests FOLDER [MAKE ARGUMENT]...: `make check` there, with each of its cases counted.
run_tests() {
    local folder=$1 outcome
    shift
    find "$folder" -name '*.trs' -delete
    check "make check" make -C "$folder" check "$@" >"$folder/check.log" 2>&1
    grep -v '^PASS: ' "$folder/check.log"
    for outcome in passed:PASS skipped:SKIP 'failed:(FAIL|ERROR)'; do
        record "$(grep -rE --include='*.trs' "^:test-result: ${outcome#*:}" "$folder" | wc -l)" \
            "${outcome%%:*}" "cases of make check"
    done
    find "$folder" -name '*.trs' -exec grep -lE '^:test-result: (FAIL|ERROR)' {} + |
        sed 's/trs$/log/' | xargs -r tail -v -n 100 || true
}

# with_huge_pages COMMAND...: they speed nvcc up, but would change what tests measure.
with_huge_pages() {
    GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=0x4000000 "$@"
}

# build_in FOLDER [CONFIGURE ARGUMENT]...: one more build of this source tree.
build_in() {
    mkdir -p "$1" &&
        (cd "$1" && "$root/configure" --quiet --enable-werror "${@:2}" && make)
}
