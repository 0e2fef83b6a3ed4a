RUNPROOF ?= runproof
PERF_ITERATIONS ?= 3
AGENT_ID ?= perf-harness
RESULTS ?= out

.PHONY: perf-harness perf-harness-to-packets perf-harness-pipeline
.NOTPARALLEL:

perf-harness:
	$(RUNPROOF) run --iterations $(PERF_ITERATIONS) --validate

perf-harness-to-packets:
	$(RUNPROOF) packets latest --output-dir "$(RESULTS)" --agent-id "$(AGENT_ID)"

perf-harness-pipeline: perf-harness perf-harness-to-packets
	$(RUNPROOF) scoreboard "$(RESULTS)"
