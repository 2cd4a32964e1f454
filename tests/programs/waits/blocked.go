package main

import "syscall"

//go:noinline
func awaitReply(file int) { syscall.Read(file, make([]byte, 1)) }

func main() {
	ends := make([]int, 2)
	syscall.Pipe(ends)
	syscall.Write(1, []byte("stuck\n"))
	awaitReply(ends[0])
}
