# shellcheck shell=bash
# The native build, and the choice between a GPU and the emulator.

# Prints the compute capabilities of this machine's GPUs as "86,90", or nothing.
gpu_archs() {
    { nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2> /dev/null || true; } |
        sed -n 's/^\([0-9]\+\)\.\([0-9]\)$/\1\2/p' | sort -u | paste -sd,
}

# Chooses the kernel images: the emulator's, and those of the GPUs present.
choose_archs() {
    local gpus
    gpus=$(gpu_archs)
    export ND4J_RS_ARCHS=${ND4J_RS_ARCHS:-50${gpus:+,$gpus}}
}

# Replaces the file rather than its contents, which a running JVM may have mapped.
stage() {
    [[ ! -e $2 || $1 -nt $2 ]] || return 0
    mkdir -p "${2%/*}"
    cp --remove-destination "$1" "$2"
}

# build_natives debug|release: sets $natives, laid out as the classifier jar is, and $emulator.
build_natives() {
    local profile=$1 flags=() built name
    [[ $profile == debug ]] || flags=(--release)
    choose_archs
    built=$(cd "$root" && realpath -m "${CARGO_TARGET_DIR:-target}/$profile")
    [[ -e $built/libjnind4jcuda.so ]] || say "Building the native library; the first build takes a few minutes"
    (cd "$root" && cargo build --quiet --workspace "${flags[@]}") >&2

    natives=$target/natives/$profile
    stage "$built/libjnind4jcuda.so" "$natives/$library_path"
    # Without an empty one beside ours, JavaCPP would extract and load the stock library of this name.
    stage "$built/libempty.so" "$natives/${library_path%/*}/libnd4jcuda.so"
    for name in cudart cublas cusparse cusolver; do
        stage "$built/libstand_in.so" "$natives/org/bytedeco/cuda/global/linux-x86_64/libjni$name.so"
    done

    emulator=$target/emulator/$profile
    stage "$built/libcuda_emulator.so" "$emulator/libcuda_emulator.so"
    stage "$built/libcublas_emulator.so" "$emulator/libcublas.so.12"
    if [[ -z ${ND4J_RS_DRIVER:-} && -z $(gpu_archs) ]]; then
        say "No NVIDIA GPU found: running on the CUDA emulator"
        export ND4J_RS_DRIVER=$emulator/libcuda_emulator.so ND4J_RS_CUDA_PATH=${ND4J_RS_CUDA_PATH:-$emulator}
    fi
}
