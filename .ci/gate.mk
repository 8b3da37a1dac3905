# The regression gate. See docs/regression-gate.md.
.PHONY: gate gate-rates

BASE ?= HEAD

gate: ## Compare the working tree with BASE=<git ref>; GATE_FLAGS go to tickstorm gate
	.ci/gate against '$(BASE)' $(GATE_FLAGS)

gate-rates: ## Count the gate's false alarms and its detections of a 20% slowdown, 20 tries each
	.ci/gate rates
