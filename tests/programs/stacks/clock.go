// Reads the clock, which Go does on the system stack, from the top of a goroutine's stack of about 100 KB.
package main

import "time"

//go:noinline
func watchClock() {
	for end := time.Now().Add(600 * time.Millisecond); time.Now().Before(end); {
	}
}

//go:noinline
func descend(depth int) byte {
	var room [1000]byte
	room[depth] = byte(depth)
	if depth == 0 {
		watchClock()
		return 0
	}
	return descend(depth-1) + room[depth/2]
}

func main() { descend(100) }
