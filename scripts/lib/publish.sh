# shellcheck shell=bash
# Turns what has been built into a Maven repository.

# start_artifacts FOLDER: fills a fresh folder with the jars that all platforms share.
start_artifacts() {
    local empty=$1/empty
    rm -rf "$1"
    mkdir -p "$empty"
    pack_classes backend
    [[ -e $classes_jar ]] || die "Cargo.toml is at version $version, but java/pom.xml is not"
    cp "$classes_jar" "$1"
    pack_folder "$root/java/backend/src/main/java" "$1/nd4j-cuda-rs-$version-sources.jar"
    # A jar, although empty, so that users need not give the dependency a type.
    pack_folder "$empty" "$1/nd4j-cuda-rs-platform-$version.jar"
    rmdir "$empty"
}

# add_natives FOLDER PLATFORM NATIVES: packs a platform's jar, from a folder that lay_out has arranged.
add_natives() {
    install -Dm644 "$root/LICENSE" "$3/META-INF/LICENSE"
    pack_folder "$3" "$1/nd4j-cuda-rs-$version-$2.jar"
}

# private_repository FOLDER: makes a local repository for Maven that shares all but our artifacts with the user's, so
# that nothing is fetched twice and no copy of ours is found or left behind.
private_repository() {
    rm -rf "$1"
    mkdir -p "$1" ~/.m2/repository
    find ~/.m2/repository -mindepth 1 -maxdepth 1 ! -name nd4jrs -exec ln -st "$1" {} +
}

# check_resolves REPOSITORY SCRATCH: has Maven fetch all that a user's one dependency would, other people's jars too.
check_resolves() {
    private_repository "$2"
    (cd "$2" && MAVEN_OPTS="${quick_jvm[*]} ${MAVEN_OPTS:-}" mvn --batch-mode --quiet "-Dmaven.repo.local=$2" \
        org.apache.maven.plugins:maven-dependency-plugin:3.8.1:get "-DremoteRepositories=file://${1// /%20}" \
        "-Dartifact=nd4jrs:nd4j-cuda-rs-platform:$version" 2>&1 | sed 's/\x1b\[0m//g' >&2) ||
        die "a pom names an artifact that cannot be fetched"
    rm -rf "$2"
}

# publish FOLDER REPOSITORY PLATFORM...
publish() {
    python3 "$root/scripts/repository.py" --poms "$root"/java/{,backend/,platform/}pom.xml --jars "$1" --into "$2" \
        --platforms "${@:3}"
}
