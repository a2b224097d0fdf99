// Goroutines allocate through cgo while their stacks grow, move and are collected.
package main

/*
#include <stdlib.h>
int cudaMalloc(void **block, size_t bytes);

__attribute__((noinline)) void take(void) {
    void *block;
    if (cudaMalloc(&block, 1 << 20))
        abort();
}
*/
import "C"

import (
	"fmt"
	"runtime"
	"sync"
)

func descend(depth int) byte {
	var room [512]byte
	if depth == 0 {
		C.take()
	} else {
		room[depth] = descend(depth - 1)
	}
	return room[depth/2]
}

func main() {
	var group sync.WaitGroup
	for worker := 0; worker < 16; worker++ {
		group.Add(1)
		go func() {
			defer group.Done()
			for depth := 0; depth < 100; depth += 20 {
				descend(depth)
				runtime.GC()
			}
		}()
	}
	group.Wait()
	fmt.Println("served")
}
