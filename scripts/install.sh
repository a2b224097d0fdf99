# shellcheck shell=bash
# For ./dev: installs Debian's packages, and everything else into .deps/. Each step does nothing if
# it has been done, and steps may run side by side.

VENV=.deps/venv
BUILD_PACKAGES=(build-essential cmake ninja-build pkg-config libdw-dev libelf-dev libevent-dev
    libiberty-dev libjansson-dev libncurses-dev uthash-dev zlib1g-dev)
LINT_PACKAGES=(libcmocka-dev git clang-format clang-tidy shellcheck python3-venv)
PACKAGE_PACKAGES=(git patchelf python3-venv)
CROSS_PACKAGES=(g++-aarch64-linux-gnu qemu-user)
TEST_PACKAGES=(libcmocka-dev bash-completion chromium clang gdb gfortran golang-go heaptrack
    libboost-context-dev libclang-rt-dev libdevel-nytprof-perl libjemalloc2 libtcmalloc-minimal4
    libtrilinos-kokkos-dev libunwind8 mandoc mpich openmpi-bin tmux valgrind)

# together COMMAND...: runs these side by side, and fails if any of them does.
together() {
    local command job jobs=() status=0
    for command; do
        $command &
        jobs+=($!)
    done
    for job in "${jobs[@]}"; do
        wait "$job" || status=$?
    done
    return "$status"
}

# lock NAME: keeps others out until this subshell ends.
lock() {
    mkdir -p .deps
    exec 9>".deps/$1.lock"
    flock 9
}

missing_packages() {
    # shellcheck disable=SC2016
    printf '%s\n' "$@" | sort -u | grep -vxFf <(
        dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null | sed -n 's/^installed //p'
    ) || true
}

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

need_packages() (
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu. If the next step fails, install your system's: $*" >&2
        return
    fi
    [ -n "$(missing_packages "$@")" ] || return 0
    lock apt
    mapfile -t missing < <(missing_packages "$@")
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "Installing ${missing[*]}..." >&2
    as_root apt-get update -qq || true
    if ! as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        -o DPkg::Lock::Timeout=300 -o DPkg::Options::=--force-unsafe-io "${missing[@]}" >/dev/null 9>&-; then
        echo "That failed. As root, run: apt-get install ${missing[*]}" >&2
        exit 1
    fi
)

need_venv() (
    lock venv
    cmp -s tests/requirements.txt "$VENV/requirements.txt" && return
    python3 -c 'import ensurepip' 2>/dev/null || need_packages python3-venv
    echo "Installing the Python tools into $VENV..." >&2
    python3 -m venv "$VENV"
    "$VENV/bin/pip" install --quiet -r tests/requirements.txt
    cp tests/requirements.txt "$VENV/requirements.txt"
)

find_conda() {
    command -v micromamba || command -v mamba || command -v conda
}

# need_conda NAME SPEC...: makes .deps/NAME. Tests skip without it, except in CI, where they fail.
need_conda() (
    folder=$(realpath -m ".deps/$1")
    shift
    [ "$(cat "$folder/specs" 2>/dev/null)" != "$*" ] || return 0
    if ! conda=$(find_conda); then
        echo "Install micromamba to get .deps/${folder##*/} from conda-forge." >&2
        return
    fi
    lock conda
    [ "$(cat "$folder/specs" 2>/dev/null)" != "$*" ] || return 0
    echo "Installing .deps/${folder##*/} from conda-forge..." >&2
    rm -rf "$folder"
    if "$conda" create --quiet --yes --prefix "$folder" --override-channels -c conda-forge "$@" >/dev/null; then
        echo "$*" >"$folder/specs"
    else
        echo "That failed, so what needs it cannot run." >&2
    fi
)

# Later builds of ncurses name terminfo's folders in hexadecimal, and so miss the system's entries.
need_x86_64_root() {
    need_conda x86_64 --no-deps sysroot_linux-64=2.28 kernel-headers_linux-64=4.18 elfutils=0.194 \
        jansson=2.15 libevent=2.1.12 'ncurses=6.4=*_2' zlib=1.3 libzlib=1.3 zstd=1.5 \
        liblzma=5.8 bzip2=1.0
    [ -e .deps/x86_64/specs ] || return 0
    # conda-forge has neither. They are headers, and a static library of which we take plain C.
    ln -sf /usr/include/{ut{array,hash,list,string}.h,libiberty} .deps/x86_64/include/
    ln -sf /usr/lib/x86_64-linux-gnu/libiberty.a .deps/x86_64/lib/
    # libdw.pc asks for it.
    printf 'Name: liblzma\nDescription: xz\nVersion: 5\n' >.deps/x86_64/lib/pkgconfig/liblzma.pc
}

# Unpacks arm64 packages into .deps/aarch64, with an apt state of its own: the system's is untouched.
need_aarch64_root() (
    packages=(libdw-dev libevent-dev libiberty-dev libjansson-dev libncurses-dev uthash-dev zlib1g-dev
        libzstd-dev libcmocka-dev libstdc++6 python3-minimal libpython3-stdlib)
    root=$(realpath -m .deps/aarch64)
    lock aarch64
    [ "$(cat "$root/specs" 2>/dev/null)" != "${packages[*]}" ] || return 0
    command -v apt-get >/dev/null || { echo "The aarch64 build needs Debian's apt." >&2 && return; }
    echo "Unpacking Debian's arm64 libraries into .deps/aarch64..." >&2
    rm -rf "$root"
    mkdir -p "$root"/apt/{lists,archives}/partial
    touch "$root/apt/status"
    apt=(apt-get -qq -y -o APT::Architecture=arm64 -o APT::Architectures=arm64
        -o "APT::Sandbox::User=$(id -un)" -o Acquire::Languages=none -o "Dir::Cache=$root/apt"
        -o "Dir::State=$root/apt" -o "Dir::State::status=$root/apt/status")
    "${apt[@]}" update 2>"$root/apt/log" || true
    if ! "${apt[@]}" install --download-only --no-install-recommends "${packages[@]}" >/dev/null; then
        cat "$root/apt/log" >&2
        echo "That failed, so what needs it cannot run." >&2
        return
    fi
    for archive in "$root"/apt/archives/*.deb; do
        dpkg-deb -x "$archive" "$root"
    done
    rm -rf "$root/apt"
    find "$root" -lname '/*' | while read -r link; do
        ln -sfnr "$root$(readlink "$link")" "$link"
    done
    echo "${packages[*]}" >"$root/specs"
)

# Unpacks Debian's Prometheus and promtool into .deps/prometheus. Installed, it would start a service.
need_prometheus() (
    root=$(realpath -m .deps/prometheus)
    command -v apt-get >/dev/null || return 0
    lock apt
    [ ! -e "$root/usr/bin/promtool" ] || return 0
    echo "Unpacking Debian's Prometheus into .deps/prometheus..." >&2
    mkdir -p "$root" && cd "$root" || exit
    as_root apt-get update -qq || true
    # From Debian 13 on, promtool is a package of its own.
    for package in prometheus promtool; do
        [ ! -e usr/bin/promtool ] || break
        apt-get download -qq -o "APT::Sandbox::User=$(id -un)" "$package" &&
            dpkg-deb -x "$package"_*.deb . && rm "$package"_*.deb ||
            echo "That failed, so what needs it cannot run." >&2
    done
)

need_conda_parts() {
    if ! find_conda >/dev/null; then
        echo "Install micromamba to run the tests of NVIDIA's driver, PyTorch, other Pythons and the packages." >&2
        return
    fi
    need_x86_64_root
    need_conda driver cuda-compat=13.2
    local version
    for version in 3.9 3.10 3.11 3.12 3.13 3.14 3.15; do
        need_conda "python-$version" "python=$version"
    done
    need_conda python-free python-freethreading=3.14
    need_conda torch python=3.12 pytorch-cpu=2.13 'torchvision=*=cpu*'
}

need_build_tools() {
    need_packages "${BUILD_PACKAGES[@]}"
}

need_lint_tools() {
    together "need_packages ${BUILD_PACKAGES[*]} ${LINT_PACKAGES[*]}" need_venv
}

need_test_tools() {
    together need_conda_parts need_venv need_aarch64_root need_prometheus \
        "need_packages ${BUILD_PACKAGES[*]} ${PACKAGE_PACKAGES[*]} ${CROSS_PACKAGES[*]} ${TEST_PACKAGES[*]}"
    command -v nvcc >/dev/null ||
        echo "Put the CUDA toolkit's nvcc on PATH to run the tests that need it." >&2
}

need_lint_then_test_tools() {
    need_lint_tools
    need_test_tools
}

# The linters' part comes first, so that they can run while the rest arrives.
need_everything() {
    together need_conda_parts need_aarch64_root need_lint_then_test_tools
}

# need_package_tools x86_64|aarch64|gpu
need_package_tools() {
    need_packages "${BUILD_PACKAGES[@]}" "${PACKAGE_PACKAGES[@]}"
    case $1 in
    x86_64) together need_venv need_x86_64_root ;;
    aarch64) together need_venv need_aarch64_root "need_packages ${CROSS_PACKAGES[*]}" ;;
    esac
}
