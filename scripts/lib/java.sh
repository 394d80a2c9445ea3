# shellcheck shell=bash
# The Java build. Maven does all of it, and is only started when a file has changed.

version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$root/Cargo.toml")
classes_jar=$root/java/backend/target/nd4j-cuda-rs-$version.jar

# quiet_maven OPTION...: runs Maven for a short job, and prints only what goes wrong.
quiet_maven() {
    # A compiler's warning fails the build, so it must not be silenced with the rest.
    local options=("${quick_jvm[@]}" -Dorg.slf4j.simpleLogger.log.org.apache.maven.plugin.compiler=warn)
    # Debian's Maven prints colour resets even in batch mode.
    MAVEN_OPTS="${options[*]} ${MAVEN_OPTS:-}" mvn --batch-mode --quiet "$@" 2>&1 | sed 's/\x1b\[0m//g' >&2
}

# maven OPTION...: runs it on our project, with other people's natives for this platform alone.
maven() { quiet_maven -f "$root/java" "-Djavacpp.platform=$host_platform" "-Dnative.platform=$host_platform" "$@"; }

# classes MODULE: prints the folder of a module's classes.
classes() { echo "$root/java/$1/target/classes"; }

# jars MODULE: prints the classpath of other people's jars that a built module needs.
jars() { cat "$root/java/$1/target/classpath"; }

# extra_jars MODULE: prints, one a line, those of them that the examples do without.
extra_jars() { jars "$1" | tr : '\n' | grep -vxFf <(jars examples | tr : '\n'); }

# Prints the examples' jars with the CPU backend in place of the CUDA one.
cpu_classpath() { echo "$(jars oracle):$(jars examples)" | tr : '\n' | grep -v 'cuda[^/]*$' | paste -sd:; }

# has_jars MODULE...: whether the jars that they listed are still there, as they are not after ~/.m2 is emptied.
has_jars() {
    find "${@/#/$root/java/}" -path '*/target/classpath' -exec paste -sd: {} + | tr : '\n' | sort -u | grep . |
        xargs -d '\n' ls &> /dev/null
}

# build_modules MODULE...: compiles them, unless none has changed. The list must hold every module that one needs.
build_modules() (
    local stamp=$root/java/${*: -1}/target/built state built projects is_whole=true
    local leaves='s/\(Cases\|Test\)\.java .*//'
    exec 9> "$target/java.lock"
    flock 9
    state=$(find "$root/java/pom.xml" "${@/#/$root/java/}" -name target -prune -o -type f -printf '%p %s %T@\n' | sort)
    if [[ -e $stamp ]] && has_jars "$@"; then
        built=$(< "$stamp")
        [[ $state != "$built" ]] || exit 0
        # Nothing refers to a test or a class of cases, so if only those have changed, the rest of their module stands.
        [[ $(sed "$leaves" <<< "$state") != "$(sed "$leaves" <<< "$built")" ]] || is_whole=false
    fi
    projects=$(cd "$root/java" && find "$@" -name target -prune -o -name pom.xml -printf '%h\n' | paste -sd,)
    maven -P models,spark,words --projects "$projects" "-Dmaven.compiler.useIncrementalCompilation=$is_whole" \
        test-compile
    echo "$state" > "$stamp"
)

# build_java MODULE: compiles a module that stands on the benchmarks, or those themselves.
build_java() { build_modules backend examples bench "$1"; }

# pack_folder FOLDER JAR. JavaCPP leaves links to this machine's libraries beside the ones that it loads.
pack_folder() {
    find "$1" -type l -delete
    jar "${quick_jvm[@]/#/-J}" --create --file "$2" -C "$1" .
}

# After prepare: packs the jars as users get them, and points $product at them.
package_jars() {
    local natives_jar=${classes_jar%.jar}-$host_platform.jar
    maven --projects backend package
    pack_folder "$natives" "$natives_jar"
    product=$classes_jar:$natives_jar
}
