# shellcheck shell=bash
# What every command shares, in a checkout and in the bundle. Each of the two has its own setup.sh.
set -euo pipefail
shopt -s inherit_errexit

say() { echo "$*" >&2; }

die() {
    say "${0##*/}: $*"
    exit 2
}

# Prints the comment at the top of the running script.
show_help() {
    sed -n '2,/^$/s/^# \{0,1\}//p' "$0"
    exit 0
}

reject() { die "unknown argument '$1'; see --help"; }

# need_value "$@": the flag in $1 must be followed by a value.
need_value() { [[ -n ${2:-} ]] || die "$1 needs a value; see --help"; }

# need COMMAND WHAT_PROVIDES_IT
need() { command -v "$1" > /dev/null || die "$1 not found: install $2"; }

# Short runs spend most of their time compiling and collecting unless told not to.
quick_jvm=(-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData)

# JavaCPP's name for this machine's platform.
host_platform=linux-${HOSTTYPE/aarch64/arm64}

# shellcheck source=scripts/lib/setup.sh
source "${BASH_SOURCE[0]%/*}/setup.sh"

# run_junit PATTERN [JVM options]: needs prepare_tests.
run_junit() {
    local pattern=$1 prefix
    shift
    read -ra prefix <<< "${JAVA_PREFIX:-}"
    # The allocator's cache would hide an overrun from red zones and from compute-sanitizer.
    # The locale lets Java name files with accents.
    ND4J_RS_CACHE=0 LC_ALL=C.UTF-8 "${prefix[@]}" "$java" "${quick_jvm[@]}" -cp "$product:$libraries:$tests" \
        "-Dnd4jrs.test.product=$product" "-Dnd4jrs.test.library=$natives/$library_path" \
        "-Dnd4jrs.test.records=$records" "$@" nd4jrs.support.TestMain "$pattern"
}

# JavaCPP tries this folder, with its trailing dash, before those of the stock jars.
library_path=org/bytedeco/cuda/$host_platform-/libjnind4jcuda.so
