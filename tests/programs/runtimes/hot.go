package main

import "time"

//go:noinline
func hotLeaf(seed uint64) uint64 {
	for n := 0; n < 100000; n++ {
		seed = seed*6364136223846793005 + 1
	}
	return seed
}

//go:noinline
func hotCaller(seed uint64) uint64 { return hotLeaf(seed) + 1 }

func main() {
	for start, seed := time.Now(), uint64(1); time.Since(start) < time.Second; {
		seed = hotCaller(seed)
	}
}
