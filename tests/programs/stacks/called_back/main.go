// Go calls C, which calls Go again.
package main

// void through_c(void);
import "C"
import "time"

var sink int

//go:noinline
func goLeaf() {
	for n := 0; n < 50; n++ {
		sink += n
	}
}

//export calledBack
func calledBack() {
	for end := time.Now().Add(600 * time.Millisecond); time.Now().Before(end); {
		goLeaf()
	}
}

//go:noinline
func goCaller() { C.through_c() }

func main() { goCaller() }
