# shellcheck shell=bash
# The Java build. Maven resolves dependencies and packs the jars; javac compiles, as it starts in a fraction of the
# time.

classes=$target/classes
version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$root/Cargo.toml")
classes_jar=$root/java/backend/target/nd4j-cuda-rs-$version.jar

maven() {
    # Debian's Maven prints colour resets even in batch mode.
    MAVEN_OPTS="${quick_jvm[*]} ${MAVEN_OPTS:-}" mvn --batch-mode --quiet "-Djavacpp.platform=$host_platform" \
        "-Dnative.platform=$host_platform" -f "${project:-$root/java}" "$@" 2>&1 | sed 's/\x1b\[0m//g' >&2
}

# list_jars MODULE SCOPE: prints a module's third-party jars, sorted, one a line.
list_jars() {
    maven -pl "$1" -am -Dmaven.main.skip compile dependency:build-classpath \
        "-DincludeScope=$2" -DexcludeGroupIds=nd4jrs -Dmdep.outputFile=target/classpath
    tr : '\n' < "$root/java/$1/target/classpath" | sort
}

write_classpaths() {
    say "Resolving the Java dependencies"
    list_jars examples runtime > "$1/runtime"
    list_jars tests compile | comm -23 - "$1/runtime" > "$1/cpu"
    list_jars tests test | comm -23 - <(sort "$1/runtime" "$1/cpu") > "$1/junit"
}

resolve_dependencies() {
    local name jar
    name=classpaths-$(cat "$root"/java/pom.xml "$root"/java/*/pom.xml | digest)
    # The lists point into Maven's local repository, which can be emptied or left behind when the cache is moved.
    if [[ -e $cache/$name/.complete ]]; then
        while read -r jar; do
            [[ -e $jar ]] || rm -f "$cache/$name/.complete"
        done < <(cat "$cache/$name"/{runtime,junit,cpu})
    fi
    classpaths=$(cached "$name" write_classpaths)
}

# jars runtime|junit|cpu: prints that classpath.
jars() { paste -sd: "$classpaths/$1"; }

# Prints the runtime classpath with the CPU backend in place of the CUDA one.
cpu_classpath() { grep -hv 'cuda[^/]*$' "$classpaths"/{cpu,runtime} | paste -sd:; }

copy_artifacts() {
    local artifact
    for artifact in "${@:2}"; do
        say "Fetching $artifact"
        maven --non-recursive dependency:copy "-Dartifact=$artifact" "-DoutputDirectory=$1"
    done
}

# from_maven ARTIFACT...: prints a folder that holds these jars, without their dependencies.
from_maven() { cached "maven-$(digest <<< "$*")" copy_artifacts "$@"; }

# compile MODULE SOURCE_ROOT CLASSPATH. Nothing refers to a test or a class of cases, so those can be compiled alone.
compile() (
    local out=$classes/$1 source=$2 classpath=$3 state files
    mkdir -p "$out"
    exec 9> "$out.lock"
    flock 9
    state=$(
        echo "$classpath"
        find "$root"/java/{backend,examples,bench}/src "$source" -type f ! -name '*Cases.java' ! -name '*Test.java' \
            -printf '%p %s %T@\n' | sort -u
    )
    if [[ -e $out.state && $state == "$(< "$out.state")" ]] && xargs -d '\n' ls < "$out.files" &> /dev/null; then
        mapfile -t files < <(find "$source" -name '*.java' -cnewer "$out.state")
        ((${#files[@]})) || exit 0
    else
        rm -rf "$out" "$out.state"
        mkdir "$out"
        [[ ! -d $source/resources ]] || cp -r "$source/resources/." "$out"
        mapfile -t files < <(find "$source" -name '*.java')
    fi
    # Stamped before compiling, so that an edit made meanwhile is seen next time.
    echo "$state" > "$out.next"
    find "$source" -name '*.java' > "$out.files"
    # The two lints left out report on ND4J's jars: annotation classes and manifest entries that they lack.
    javac "${quick_jvm[@]/#/-J}" --release "$([[ $1 == backend ]] && echo 8 || echo 11)" -encoding UTF-8 -proc:none -Xlint:all,-classfile,-path -Werror \
        -cp "$out:$classpath" -d "$out" "${files[@]}" >&2
    mv "$out.next" "$out.state"
)

# Prints the folder of classpaths for ND4J's other versions, a file for each pom in java/tests/versions.
other_versions() {
    local name folder
    name=versions-$(cat "$root"/java/tests/versions/*.xml | digest)
    folder=$cache/$name
    if [[ -e $folder/.complete ]] && ! paste -sd: "$folder"/* | tr : '\n' | xargs -d '\n' ls &> /dev/null; then
        rm "$folder/.complete"
    fi
    cached "$name" write_other_versions
}

write_other_versions() {
    local pom
    say "Resolving ND4J's other versions"
    for pom in "$root"/java/tests/versions/*.xml; do
        project=$pom maven org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath \
            -DincludeScope=runtime "-Dmdep.outputFile=$1/$(basename "$pom" .xml)"
    done
}

# pack_classes MODULE: has Maven build a module and those that it needs, which writes $classes_jar.
pack_classes() {
    rm -rf "$root"/java/backend/target/{*.jar,classes}
    maven -Dmaven.test.skip -pl "$1" -am package
}

# pack_folder FOLDER JAR. JavaCPP leaves links to this machine's libraries beside the ones that it loads.
pack_folder() {
    find "$1" -type l -delete
    jar "${quick_jvm[@]/#/-J}" --create --file "$2" -C "$1" .
}

# After prepare: packs the jars as users get them, and points $product at them.
package_jars() {
    local natives_jar=${classes_jar%.jar}-$host_platform.jar
    pack_classes examples
    pack_folder "$natives" "$natives_jar"
    product=$classes_jar:$natives_jar
}
