package bench_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tickstorm/tickstorm/bench"
	"github.com/tickstorm/tickstorm/scenarios"
)

// In a test, set Endpoints.Target to your broker, and fail unless result.Verdict is results.Pass.
// result.Reasons then says why.
func ExampleRun() {
	scenario, err := scenarios.Builtin("smoke")
	if err != nil {
		log.Fatal(err)
	}
	result, err := bench.Run(context.Background(), bench.Config{Scenario: scenario})
	if err != nil {
		log.Fatal(err) // the run could not start
	}
	fmt.Println("lost:", result.Messages.Lost)
	fmt.Println("book converged:", *result.Book.Converged)
	// Output:
	// lost: 0
	// book converged: true
}
