package asyncapi

import (
	"net/http"

	"github.com/tickstorm/tickstorm/bench/internal/plan"
)

// OfPlan describes a run that has not started.
func OfPlan(p *plan.Plan) ([]byte, error) {
	routes, err := p.PlannedRoutes(futureRunID)
	if err != nil {
		return nil, err
	}
	_, embedded := p.Embedded()
	return document(describe(p, routes, embedded))
}

// Handler serves the document of a run that is under way.
func Handler(p *plan.Plan, routes plan.Routes) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		text, err := document(describe(p, routes, false))
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", contentType)
		_, _ = w.Write(text) // the client sees a broken response
	}
}

func describe(p *plan.Plan, routes plan.Routes, embeddedPortUnknown bool) run {
	return run{
		Scenario: p.Scenario.Name, Region: p.Region,
		Publish: routes.Publish.Describe(), Subscribe: routes.Subscribe.Describe(), EmbeddedPortUnknown: embeddedPortUnknown,
	}
}
