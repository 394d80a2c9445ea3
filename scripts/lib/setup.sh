# shellcheck shell=bash
# Gets a checkout ready to run, redoing only what has changed. Messages go to standard error.
# shellcheck disable=SC2034  # No one command uses all that is set here.

root=$(cd "${BASH_SOURCE[0]%/*}/../.." && pwd)
target=$root/target
cache=$(realpath -m "${ND4J_RS_BUILD_CACHE:-$root/.cache}")
export ND4J_RS_BUILD_CACHE=$cache
mkdir -p "$target" "$cache"

java=java
records=$target/oracle
benchmarks=$root/bench

# shellcheck source=scripts/lib/fetch.sh
source "$root/scripts/lib/fetch.sh"
# shellcheck source=scripts/lib/java.sh
source "$root/scripts/lib/java.sh"
# shellcheck source=scripts/lib/native.sh
source "$root/scripts/lib/native.sh"

need_toolchain() {
    need cargo "Rust, with rustup"
    need javac "a JDK, version 11 or later"
    need mvn "Maven"
    need python3 "Python 3, with pip and venv"
    need "${CXX:-c++}" "a C++ compiler"
}

# prepare debug|release: builds, picks the device, and sets the classpaths $product (ours) and $libraries (the rest).
prepare() {
    need_toolchain
    build_natives "$1"
    resolve_dependencies
    compile backend "$root/java/backend/src/main" "$(jars runtime)"
    compile examples "$root/java/examples/src/main" "$classes/backend:$(jars runtime)"
    compile bench "$root/java/bench/src/main" "$classes/backend:$classes/examples:$(jars runtime)"
    product=$classes/backend:$natives
    libraries=$classes/examples:$classes/bench:$(jars runtime)
}

# After prepare: sets the classpaths $tests and $cpu_backend.
prepare_tests() {
    compile tests "$root/java/tests/src/test" "$classes/backend:$libraries:$(jars junit)"
    tests=$classes/tests:$(jars junit)
    cpu_backend=$(jars cpu)
}
