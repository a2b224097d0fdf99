# shellcheck shell=bash
# For ./dev: installs the CUDA builds of frameworks into .deps/with-NAME, and sets them up to run on
# the simulator. NVIDIA's runtime and math libraries cannot run there, so they are left out.

# shellcheck disable=SC2034
FRAMEWORKS=(torch jax tensorflow cupy llama onnxruntime)

# Prints how a framework reaches NVIDIA's libraries, and which they are.
libraries_of() {
    case $1 in
    torch) echo linked libcudart.so.13 libcublas{,Lt}.so.13 libcudnn.so.9 libcufft.so.12 libcufile.so.0 \
        libcupti.so.13 libcurand.so.10 libcusolver.so.12 libcusparse.so.12 libcusparseLt.so.0 \
        libnccl.so.2 libnvrtc.so.13 libnvshmem_host.so.3 ;;
    jax) echo opened libcudart.so.13 libcublas{,Lt}.so.13 libcudnn.so.9 libcufft.so.12 libcupti.so.13 \
        libcusolver.so.12 libcusparse.so.12 ;;
    tensorflow) echo opened libcudart.so.12 libcublas{,Lt}.so.12 libcudnn.so.9 libcufft.so.11 \
        libcupti.so.12 libcusolver.so.11 libcusparse.so.12 ;;
    cupy) echo linked libcudart.so.13 libcublas.so.13 libcurand.so.10 ;;
    llama) echo linked libcudart.so.13 libcublas.so.13 ;;
    onnxruntime) echo linked libcudart.so.13 libcublas{,Lt}.so.13 libcudnn.so.9 libcurand.so.10 ;;
    esac
}

# need_framework NAME. The list of requirements is complete, so nothing else comes with them.
need_framework() (
    folder=$(realpath -m ".deps/with-$1")
    requirements=tests/frameworks/requirements/$1.txt
    read -ra libraries < <(libraries_of "$1")
    specs=$(cat "$requirements" && echo "${libraries[*]}")
    lock "with-$1"
    [ "$(cat "$folder/specs" 2>/dev/null)" != "$specs" ] || return 0
    need_venv
    echo "Installing $1 into .deps/with-$1..." >&2
    "$VENV/bin/uv" venv --quiet --allow-existing --python 3.11 "$folder"
    "$VENV/bin/uv" pip install --quiet --no-deps --python "$folder/bin/python" -r "$requirements"
    # Some of NVIDIA's packages are there for their headers. Their runtime would be loaded by path.
    rm -f "$folder"/lib/python*/site-packages/nvidia/*/lib/libcudart.so*
    if declare -F "finish_$1" >/dev/null; then "finish_$1" "$folder"; fi
    "$folder/bin/python" tests/sim/math/imports.py "$folder" "${libraries[@]}"
    echo "$specs" >"$folder/specs"
)

# use_framework NAME: sets this shell's environment. What the caller has set of the simulator stays.
use_framework() {
    local folder=$PWD/.deps/with-$1 stand_ins=$PWD/build/with-$1
    export PATH=$folder/bin:$PATH LD_LIBRARY_PATH=$stand_ins${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    # Frameworks load hundreds of images, and make dozens of streams and thousands of graph nodes.
    export SIM_CODE=${SIM_CODE:-524288} SIM_STREAM=${SIM_STREAM:-65536} SIM_NODE=${SIM_NODE:-8192}
    export SIM_DRIVER=${SIM_DRIVER:-580.0.0}
    # These keep them off the network.
    export TPU_SKIP_MDS_QUERY=1 NO_GCE_CHECK=true ORT_DISABLE_TELEMETRY=1 LLAMA_OFFLINE=1
    export HF_HUB_OFFLINE=${HF_HUB_OFFLINE:-1} HF_HUB_DISABLE_TELEMETRY=1
    case $1 in
    torch) export TORCH_CUDNN_V8_API_DISABLED=1 TRITON_LIBCUDA_PATH=$stand_ins ;;
    esac
}
