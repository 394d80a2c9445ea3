# shellcheck shell=bash
# Turns what has been built into a Maven repository.

published=backend$(printf ',platform/%s' beta7 m1 m1.1 m2 m2.1)
publish_options=()

# publish FOLDER REPOSITORY PLATFORM...: has Maven pack and deploy everything that users get. The folder holds one for
# each platform, which lay_out has arranged. $publish_options are further options for Maven.
publish() {
    local folder=$1 repository platform absent=()
    repository=$(realpath -m "$2")
    for platform in "${platforms[@]}"; do
        if [[ " ${*:3} " == *" $platform "* ]]; then
            install -Dm644 "$root/LICENSE" "$folder/$platform/META-INF/LICENSE"
        else
            absent+=("-Dbuilt.$platform=$3")
        fi
    done
    rm -rf "$root"/java/backend/target "$root"/java/*/target/built
    quiet_maven -f "$root/java" -P release --projects "$published" --also-make deploy -Dmaven.install.skip \
        -DdeployAtEnd "-Dnatives.folder=$folder" "${absent[@]}" -Daether.checksums.algorithms=SHA-256,SHA-1,MD5 \
        "${publish_options[@]}" "-DaltDeploymentRepository=nd4j-cuda-rs::$(file_url "$repository")"
    [[ -e $classes_jar ]] || die "Cargo.toml is at version $version, but java/pom.xml is not"
}

file_url() { python3 -c 'import pathlib, sys; print(pathlib.Path(sys.argv[1]).as_uri())' "$1"; }

# private_repository FOLDER: makes a local repository for Maven that shares all but our artifacts with the user's, so
# that nothing is fetched twice and no copy of ours is found or left behind.
private_repository() {
    rm -rf "$1"
    mkdir -p "$1" ~/.m2/repository
    find ~/.m2/repository -mindepth 1 -maxdepth 1 ! -name nd4jrs -exec ln -st "$1" {} +
}

# check_resolves REPOSITORY SCRATCH: has Maven fetch all that each of the users' dependencies would, others' jars too.
check_resolves() {
    local artifact
    private_repository "$2"
    for artifact in nd4j-cuda-rs-platform{,-beta7,-m1,-m1.1,-m2}; do
        (cd "$2" && quiet_maven "-Dmaven.repo.local=$2" org.apache.maven.plugins:maven-dependency-plugin:3.8.1:get \
            "-DremoteRepositories=$(file_url "$1")" "-Dartifact=nd4jrs:$artifact:$version") ||
            die "$artifact names an artifact that cannot be fetched"
    done
    rm -rf "$2"
}
