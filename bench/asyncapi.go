package bench

import (
	"github.com/tickstorm/tickstorm/bench/internal/asyncapi"
	"github.com/tickstorm/tickstorm/bench/internal/plan"
)

// AsyncAPI describes the servers, channels and messages of the run that a Config would make, as
// an AsyncAPI 3.0 document in JSON. It connects to nothing, and the document holds no credentials.
func AsyncAPI(config Config) ([]byte, error) {
	p, err := plan.ForAnyFleet(config.settings())
	if err != nil {
		return nil, err
	}
	return asyncapi.OfPlan(p)
}
