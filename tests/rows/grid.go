// Go calls C on a stack of its own, so only the call itself can be named.
package main

// #include <stddef.h>
// #include <stdint.h>
// int cuInit(unsigned flags);
// int cuDevicePrimaryCtxRetain(void **context, int device);
// int cuCtxSetCurrent(void *context);
// int cuMemAlloc_v2(uint64_t *address, size_t bytes);
import "C"
import (
	"runtime"
	"unsafe"
)

func main() {
	runtime.LockOSThread()
	var context unsafe.Pointer
	var address C.uint64_t
	C.cuInit(0)
	C.cuDevicePrimaryCtxRetain(&context, 0)
	C.cuCtxSetCurrent(context)
	C.cuMemAlloc_v2(&address, 100<<20) // @take
}
