# shellcheck shell=bash
# The bundle's lib/setup.sh. Everything is built already, so it only says where things are.

root=$(cd "${BASH_SOURCE[0]%/*}/.." && pwd)
java=$root/jre/bin/java
records=$root/oracle
benchmarks=$root/python

# jars FOLDER...: prints a classpath. Spelled out, because tests choose among its entries.
jars() { find "$@" -name '*.jar' | sort | paste -sd:; }

prepare() {
    natives=$root/natives
    product=$root/classes/backend:$natives
    libraries=$root/classes/examples:$root/classes/bench:$(jars "$root/jars/runtime" "$root/jars/added")
}

build_modules() { die "a bundle has no CPU backend"; }

prepare_tests() { tests=$root/classes/tests:$(jars "$root/jars/junit"); }

digits() { echo "$root/data/mnist_5k.csv.gz"; }
