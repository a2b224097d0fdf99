// With -O2, nvcc's host compiler inlines the function that wraps a launch.
__global__ void smooth(float *cells) {
    cells[threadIdx.x] *= 0.5f;
}

__attribute__((noinline)) int relax(float *cells) {
    smooth<<<1, 32>>>(cells); // @launch
    return cudaGetLastError() != cudaSuccess;
}

int main() {
    float *cells;
    return cudaMalloc(&cells, 128) != cudaSuccess || relax(cells) ? 1 : 0;
}
