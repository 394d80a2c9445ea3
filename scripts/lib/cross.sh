# shellcheck shell=bash
# Builds for each platform that a release has.
# shellcheck disable=SC2034  # No one command uses all that is set here.

oldest_glibc=2.17

# Prints Rust's name for a platform.
triple_of() {
    case $1 in
        linux-x86_64) echo x86_64-unknown-linux-gnu ;;
        linux-arm64) echo aarch64-unknown-linux-gnu ;;
        windows-x86_64) echo x86_64-pc-windows-gnu ;;
        *) die "there is no platform '$1': choose from ${platforms[*]}" ;;
    esac
}

# cross_build PLATFORM debug|release PACKAGE...: builds packages for a platform, and prints the folder of the results.
cross_build() (
    local platform=$1 profile=$2 packages=("${@:3}") triple flags=() tools
    triple=$(triple_of "$platform")
    cd "$root"
    # Apart from the everyday build, which another compiler or other architectures would make stale.
    CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-target}/cross")
    export CARGO_TARGET_DIR
    [[ $profile == debug ]] || flags+=(--release)

    if [[ ! -d $(rustc --print target-libdir --target "$triple") ]]; then
        need rustup "rustup, or Rust's standard library for $triple"
        rustup target add "$triple" >&2
    fi

    say "Building for $platform"
    if [[ $platform == windows-* ]]; then
        need x86_64-w64-mingw32-g++ "MinGW-w64 (Debian's g++-mingw-w64-x86-64-win32)"
        CXX_x86_64_pc_windows_gnu=x86_64-w64-mingw32-g++ AR_x86_64_pc_windows_gnu=x86_64-w64-mingw32-ar \
            cargo build --quiet --target "$triple" "${flags[@]}" "${packages[@]/#/--package=}" >&2
    else
        # Zig links against the symbols of an old glibc, whichever this machine has.
        tools=$(from_pypi linkers)
        PATH=$PATH:$tools CARGO_ZIGBUILD_PYTHON_PATH=$tools/python "$tools/cargo-zigbuild" zigbuild --quiet \
            --target "$triple.$oldest_glibc" "${flags[@]}" "${packages[@]/#/--package=}" >&2
    fi
    echo "$CARGO_TARGET_DIR/$triple/$profile"
)

# check_imports PLATFORM FILE: fails if a program or library needs more than a bare system has.
check_imports() {
    local extra
    if [[ $1 == windows-* ]]; then
        extra=$(x86_64-w64-mingw32-objdump -p "$2" | sed -n 's/.*DLL Name: //p' |
            sed -E '/^(api-ms-win-.*|advapi32|bcrypt(primitives)?|kernel32|msvcrt|ntdll|userenv|ws2_32)\.dll$/Id')
    else
        need readelf binutils
        extra=$(readelf --dynamic "$2" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' |
            sed -E '/^(lib(c|m|dl|pthread|rt|util)\.so|ld-linux)/d')
        extra+=$({ echo "$oldest_glibc"; readelf --version-info "$2" | sed -n 's/.*Name: GLIBC_\([0-9.]*\).*/\1/p'; } |
            sort -uV | sed -e "0,/^$oldest_glibc$/d" -e 's/^/ glibc /')
    fi
    [[ -z $extra ]] || die "$2 needs ${extra//$'\n'/, }, which not every $1 system has"
}
