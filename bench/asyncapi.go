package bench

import (
	"net/http"

	"github.com/tickstorm/tickstorm/bench/internal/asyncapi"
)

// AsyncAPI describes the servers, channels and messages of the run that a Config would make, as
// an AsyncAPI 3.0 document in JSON. It connects to nothing, and the document holds no credentials.
func AsyncAPI(config Config) ([]byte, error) {
	r, err := newRun(config)
	if err != nil {
		return nil, err
	}
	defer r.kill(nil)
	if r.publishRoute, r.subscribeRoute, err = config.plannedRoutes(r.scenario, asyncapi.FutureRunID); err != nil {
		return nil, err
	}
	_, embedded := config.Embedded()
	return r.asyncAPI(embedded)
}

func (r *run) asyncAPI(embeddedPortUnknown bool) ([]byte, error) {
	return asyncapi.Document(asyncapi.Run{
		Scenario: r.scenario.Name, Region: r.config.Region,
		Publish: r.publishRoute.Describe(), Subscribe: r.subscribeRoute.Describe(), EmbeddedPortUnknown: embeddedPortUnknown,
	})
}

func (r *run) serveAsyncAPI(w http.ResponseWriter, _ *http.Request) {
	document, err := r.asyncAPI(false)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", asyncapi.ContentType)
	_, _ = w.Write(document) // the client sees a broken response
}
