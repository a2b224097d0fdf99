// Takes 100 MiB and returns. Like every Go program, it then exits without libc's exit handlers.
package main

// #cgo LDFLAGS: -l:libcuda.so.1
// int cuInit(unsigned), cuDevicePrimaryCtxRetain(void **, int), cuCtxSetCurrent(void *);
// int cuMemAlloc_v2(unsigned long long *, unsigned long);
// static int take(void) {
//     void *context;
//     unsigned long long block;
//     return cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
//            cuMemAlloc_v2(&block, 100 << 20);
// }
import "C"

func main() {
	if C.take() != 0 {
		panic("no memory")
	}
}
