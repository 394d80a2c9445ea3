# shellcheck shell=bash
# The native build, and the choice between a GPU and the emulator.
# shellcheck disable=SC2034  # No one command uses all that is set here.

platforms=(linux-x86_64 linux-arm64 windows-x86_64)

# The packages that users get.
shipped=(nd4j-cuda-rs stand-in-empty stand-in-loader nd4j-rs-doctor)

# Prints the compute capabilities of this machine's GPUs as "86,90", or nothing. Cards before Maxwell are left out.
gpu_archs() {
    { nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2> /dev/null || true; } |
        sed -n 's/^\([0-9]\+\)\.\([0-9]\)$/\1\2/p' | awk '$1 >= 50' | sort -nu | paste -sd,
}

# Chooses the kernel images: the two that tests emulate, and those of the GPUs present.
choose_archs() {
    local gpus
    gpus=$(gpu_archs)
    export ND4J_RS_ARCHS=${ND4J_RS_ARCHS:-50,80${gpus:+,$gpus}}
}

# Replaces the file rather than its contents, which a running JVM may have mapped.
stage() {
    [[ ! -e $2 || $1 -nt $2 ]] || return 0
    mkdir -p "${2%/*}"
    cp --remove-destination "$1" "$2"
}

# library_file PLATFORM NAME: prints the file name of a library.
library_file() { if [[ $1 == windows-* ]]; then echo "$2.dll"; else echo "lib$2.so"; fi; }

# lay_out BUILT FOLDER PLATFORM: arranges Cargo's libraries as the platform's jar has them. Both of the folders used are
# ones that JavaCPP tries before those of the stock jars.
lay_out() {
    local name packages=$2/org/bytedeco/cuda platform=$3
    stage "$1/$(library_file "$platform" jnind4jcuda)" "$packages/$platform-/$(library_file "$platform" jnind4jcuda)"
    # Without an empty one beside ours, JavaCPP would extract and load the stock library of this name.
    stage "$1/$(library_file "$platform" empty)" "$packages/$platform-/$(library_file "$platform" nd4jcuda)"
    for name in jnicudart jnicublas jnicusparse jnicusolver; do
        stage "$1/$(library_file "$platform" stand_in)" "$packages/global/$platform/$(library_file "$platform" $name)"
    done
}

# build_packages debug|release CARGO_OPTION...: builds for this machine, and prints the folder of the results.
build_packages() (
    local flags=()
    [[ $1 == debug ]] || flags=(--release)
    cd "$root"
    cargo build --quiet "${flags[@]}" "${@:2}" >&2
    realpath "${CARGO_TARGET_DIR:-target}/$1"
)

# build_natives debug|release: sets $natives, laid out as the classifier jar is, and $emulator.
build_natives() {
    local profile=$1 built
    choose_archs
    [[ -e $target/natives/$profile ]] || say "Building the native library; the first build takes a few minutes"
    built=$(build_packages "$profile" --workspace --features "${cargo_features:-}")

    natives=$target/natives/$profile
    lay_out "$built" "$natives" "$host_platform"

    emulator=$target/emulator/$profile
    stage "$built/libcuda_emulator.so" "$emulator/libcuda_emulator.so"
    stage "$built/libcublas_emulator.so" "$emulator/libcublas.so.12"
    if [[ -z ${ND4J_RS_DRIVER:-} && -z $(gpu_archs) ]]; then
        say "No NVIDIA GPU found: running on the CUDA emulator"
        export ND4J_RS_DRIVER=$emulator/libcuda_emulator.so ND4J_RS_CUDA_PATH=${ND4J_RS_CUDA_PATH:-$emulator}
    fi
}
