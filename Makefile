GO   ?= go
LINT ?= golangci-lint

.DEFAULT_GOAL := help
.PHONY: help build test verify lint traces crosscheck

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/lockstep
	$(GO) build -o bin/lockstep ./cmd/lockstep

test: ## Run the tests; those that need a missing server are skipped
	$(GO) test ./...
	$(GO) -C cluster test -vet=off -parallel 6 ./... # these mostly wait; lint vets them
	@for program in git consul python3 chromium temporal weed; do \
		command -v $$program >/dev/null || echo "SKIPPED: the tests that need $$program, which is not on PATH"; \
	done
	@command -v initdb >/dev/null || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || \
		echo "SKIPPED: the tests that need PostgreSQL, which is not installed"
	@PATH=$$PATH:/usr/sbin command -v pgbouncer >/dev/null || echo "SKIPPED: the test that needs pgbouncer, which is not installed"

verify: build ## Check every system: models, counterexamples, conformance, histories
	bin/lockstep verify --explore

lint: ## Run golangci-lint
	$(LINT) run ./...
	cd cluster && $(LINT) run ./...

traces: build ## Derive the stored traces again, after a spec has changed
	bin/lockstep traces

crosscheck: build ## Compare every configuration's result with TLC's: make crosscheck TLC=command
	@test -n "$$TLC" || { echo 'usage: make crosscheck TLC="java -cp /path/to/tla2tools.jar tlc2.TLC"' >&2; exit 2; }
	bin/lockstep crosscheck --tlc "$$TLC"

.PHONY: cluster
cluster: ## Build bin/lockstep-cluster
	$(GO) -C cluster build -o ../bin/lockstep-cluster ./cmd/lockstep-cluster

.PHONY: conformance bench
CORPUS = -specs "$$SPECS" -table "$$TABLE" -lib "$$LIB" -only "$$ONLY" -tlc "$$TLC" -workers $(or $(WORKERS),2)

conformance: build ## Compare check's results with a table: make conformance SPECS=folder [TABLE=file LIB=folders ONLY=regexp WORKERS=2]
	$(GO) run ./internal/cmd/corpus conformance $(CORPUS)

bench: build ## Time check beside TLC: make bench TLC=command SPECS=folder [TABLE=file LIB=folders ONLY=regexp WORKERS=2 ROUNDS=1]
	$(GO) run ./internal/cmd/corpus bench $(CORPUS) -rounds $(or $(ROUNDS),1)

.PHONY: agreement
COUNT ?= 20000
AGREEMENT = $(GO) test ./model/internal/reference -count 1 -timeout 0 -v -rapid.seed $(or $(SEED),0)

agreement: ## Check generated specs under all of the engine's settings: make agreement [COUNT=20000 SEED=1 TLC=command]
	$(AGREEMENT) -run 'TestSpecs|TestExpressions' -rapid.checks $(COUNT)
	test -z "$$TLC" || $(AGREEMENT) -run TestBesideTLC -rapid.checks $$(($(COUNT) / 10)) -tlc "$$TLC"

.PHONY: bench-linearize
bench-linearize: ## Time linearize beside plain porcupine
	$(GO) test ./checker/history -run '^$$' -bench .

.PHONY: bench-topology
bench-topology: ## Time the topology library beside hashicorp/memberlist (a quarter of an hour, mostly asleep): make bench-topology [PARTS="speed faults large overload"]
	$(GO) -C impl/topology/benchmark run . $(PARTS)

.PHONY: bench-validate bench-conform
bench-validate: ## Time validate beside TLC with a trace spec: make bench-validate TLC=command
	examples/mailbox/tlc/compare.sh "$$TLC"

bench-conform: ## Time conform against the Python example driver
	$(GO) test ./internal/process -run '^$$' -bench PythonDriver -benchtime 3x

.PHONY: audit mutants stress

audit: build ## Replay each safeguard's counterexample on the code without it and with it
	bin/lockstep audit

mutants: build ## Plant bugs in each library and count those that verify catches: make mutants [SEED=1]
	bin/lockstep mutate --seed $(or $(SEED),1)

stress: build ## Stress each system on real servers: make stress [FOR=10m]
	bin/lockstep stress --backend real --for $(or $(FOR),10m)
