// Command tickstorm generates live sportsbook odds feeds, drives them through a broker, and
// measures how late and how right they arrive.
package main

import "os"

func main() {
	os.Exit(execute(interruptible(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
