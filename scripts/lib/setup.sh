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

# prepare debug|release [MODULE]: builds, picks the device, and sets the classpaths $product (ours) and $libraries (the
# rest). Naming a module that will be needed anyway saves a start of Maven.
prepare() {
    need_toolchain
    build_natives "$1"
    build_java "${2:-bench}"
    product=$(classes backend):$natives
    libraries=$(classes examples):$(classes bench):$(jars bench)
}

# After prepare: sets the classpath $tests, and $cpu_backend, the file that has the classpath of ND4J's CPU backend.
prepare_tests() {
    build_java tests
    build_modules oracle
    tests=$root/java/tests/target/test-classes:$(jars tests)
    cpu_backend=$root/java/oracle/target/classpath
}
