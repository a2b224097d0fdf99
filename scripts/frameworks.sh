# shellcheck shell=bash
# For ./dev: installs the CUDA builds of frameworks into .deps/with-NAME, and sets them up to run on
# the simulator. NVIDIA's runtime and math libraries cannot run there, so they are left out.

# shellcheck disable=SC2034
FRAMEWORKS=(torch jax tensorflow cupy llama onnxruntime)
# These are for trying another release by hand. No test needs them.
OLDER_FRAMEWORKS=(jax-older cupy-older)

# Prints how a framework reaches NVIDIA's libraries, and which they are.
libraries_of() {
    case $1 in
    torch) echo linked libcudart.so.13 libcublas{,Lt}.so.13 libcudnn.so.9 libcufft.so.12 libcufile.so.0 \
        libcupti.so.13 libcurand.so.10 libcusolver.so.12 libcusparse.so.12 libcusparseLt.so.0 \
        libnccl.so.2 libnvrtc.so.13 libnvshmem_host.so.3 ;;
    jax) echo opened libcudart.so.13 libcublas{,Lt}.so.13 libcudnn.so.9 libcufft.so.12 libcupti.so.13 \
        libcusolver.so.12 libcusparse.so.12 ;;
    jax-older | tensorflow) echo opened libcudart.so.12 libcublas{,Lt}.so.12 libcudnn.so.9 libcufft.so.11 \
        libcupti.so.12 libcusolver.so.11 libcusparse.so.12 ;;
    cupy | cupy-older) echo linked libcudart.so.13 libcublas.so.13 libcurand.so.10 ;;
    llama) echo linked libcudart.so.13 libcublas.so.13 ;;
    onnxruntime) echo linked libcudart.so.13 libcublas{,Lt}.so.13 libcudnn.so.9 libcurand.so.10 ;;
    esac
}

# Its programs come from conda-forge. The Python environment is there to write a model.
finish_llama() {
    need_packages libcurl4 libgomp1
    CONDA_OVERRIDE_CUDA=13.0 need_conda with-llama/conda --no-deps 'llama.cpp=7700=cuda130*' libstdcxx libgcc
    [ -e "$1/conda/specs" ] || exit 1
    ln -sfr "$1"/conda/bin/llama-* "$1/bin/"
}

# CuPy links NVIDIA's runtime statically. The one module that wraps it is built again from CuPy's
# source package, unchanged, so that it calls a shared runtime.
finish_cupy() (
    site=$(echo "$1"/lib/python*/site-packages)
    module=cupy_backends/cuda/api/runtime
    release=$(sed -n 's/^cupy-cuda.*==//p' "$requirements")
    pip=$PWD/$VENV/bin/pip
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    cd "$work" || exit
    CUPY_INSTALL_USE_STUB=1 "$pip" --python "$1/bin/python" download --quiet --no-deps \
        --no-binary cupy --no-build-isolation "cupy==$release"
    tar -xf cupy-*.tar.gz --strip-components 1 --wildcards '*/cupy_backends'
    "$1/bin/cython" --cplus -3 -E CUPY_CUDA_VERSION=13000,CUPY_HIP_VERSION=0,CUPY_USE_CUDA_PYTHON=False \
        "$module.pyx" 2>log || { cat log >&2 && exit 1; }
    headers=$("$1/bin/python" -c 'import sysconfig; print(sysconfig.get_path("include"))')
    c++ -shared -fPIC -w -I"$headers" -I"$site/nvidia/cu13/include" "$module.cpp" -o runtime.so \
        -L"$site/nvidia/cu13/lib" -l:libcudart.so.13
    # The wheel's file is a link into uv's cache, so it must not be written in place.
    mv runtime.so "$site/$module".cpython-*.so
)

# need_framework NAME. The list of requirements is complete, so nothing else comes with them.
need_framework() (
    folder=$(realpath -m ".deps/with-$1")
    requirements=tests/frameworks/requirements/$1.txt
    read -ra libraries < <(libraries_of "$1")
    specs=$(cat "$requirements" && echo "${libraries[*]}")
    lock "with-$1"
    [ "$(cat "$folder/specs" 2>/dev/null)" != "$specs" ] || return 0
    # Triton and CuPy's module are compiled against Python's headers.
    together need_venv "need_packages build-essential python3-dev"
    echo "Installing $1 into .deps/with-$1..." >&2
    "$VENV/bin/uv" venv --quiet --clear --python 3.11 "$folder"
    "$VENV/bin/uv" pip install --quiet --no-deps --python "$folder/bin/python" -r "$requirements"
    if declare -F "finish_${1%-older}" >/dev/null; then "finish_${1%-older}" "$folder"; fi
    # Some of NVIDIA's packages are there for their headers. Their runtime would be loaded by path.
    rm -f "$folder"/lib/python*/site-packages/nvidia/*/lib/libcudart.so*
    "$folder/bin/python" tests/sim/math/imports.py "$folder" "${libraries[@]}"
    echo "$specs" >"$folder/specs"
)

need_frameworks() {
    together "${FRAMEWORKS[@]/#/need_framework }"
}

# use_xla FOLDER: XLA really compiles its kernels, but cannot time them to choose among them.
use_xla() {
    local compiler=("$1"/lib/python*/site-packages/nvidia/*/nvvm)
    export XLA_FLAGS="--xla_gpu_autotune_level=0 --xla_gpu_cuda_data_dir=${compiler[0]%/*} ${XLA_FLAGS:-}"
}

# use_framework NAME: sets this shell's environment. What the caller has set of the simulator stays.
use_framework() {
    local folder=$PWD/.deps/with-$1 stand_ins=$PWD/build/with-$1
    export PATH=$folder/bin:$PATH LD_LIBRARY_PATH=$stand_ins${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    # Frameworks load hundreds of images, and make dozens of streams and thousands of graph nodes.
    export SIM_CODE=${SIM_CODE:-524288} SIM_STREAM=${SIM_STREAM:-65536} SIM_NODE=${SIM_NODE:-8192}
    export SIM_DRIVER=${SIM_DRIVER:-580.0.0}
    # With no bytecode to keep, importing a framework takes several times as long.
    export PYTHONDONTWRITEBYTECODE=
    # These keep them off the network.
    export TPU_SKIP_MDS_QUERY=1 NO_GCE_CHECK=true ORT_DISABLE_TELEMETRY=1 LLAMA_OFFLINE=1
    export HF_HUB_OFFLINE=${HF_HUB_OFFLINE:-1} HF_HUB_DISABLE_TELEMETRY=1
    case ${1%-older} in
    torch) export TORCH_CUDNN_V8_API_DISABLED=1 TRITON_LIBCUDA_PATH=$stand_ins ;;
    jax)
        export JAX_PLATFORMS=cuda JAX_SKIP_CUDA_CONSTRAINTS_CHECK=1
        export PYTHONPATH=$PWD/tests/sim/site${PYTHONPATH:+:$PYTHONPATH}
        use_xla "$folder"
        ;;
    tensorflow) use_xla "$folder" ;;
    cupy) export CUPY_ACCELERATORS='' CUPY_CACHE_DIR=${CUPY_CACHE_DIR:-$folder/kernels} ;;
    esac
}
