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

# publish FOLDER REPOSITORY PLATFORM...
publish() {
    python3 "$root/scripts/repository.py" --poms "$root"/java/{,backend/,platform/}pom.xml --jars "$1" --into "$2" \
        --platforms "${@:3}"
}
