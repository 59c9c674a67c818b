VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PLATFORMS := linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
# The profile guides the compiler, which saves a worker 4 to 8% of its CPU time. Go would use one named default.pgo for the
# tests too, and compile everything twice for them.
PROFILE := cmd/loadcast/worker.pgo
FLAGS := -trimpath -pgo=$(PROFILE) -ldflags '-s -w -X loadcast/internal/build.release=$(VERSION)'
BUILD := CGO_ENABLED=0 go build $(FLAGS)
BINARY ?= loadcast
FUZZTIME ?= 30s
LOOKAHEAD := ./internal/lookahead

.PHONY: build install profile test test-services test-interop lint fuzz weights release clean

build: ## the binary ./loadcast
	$(BUILD) -o $(BINARY) ./cmd/loadcast

install: ## the same, in Go's bin folder
	CGO_ENABLED=0 go install $(FLAGS) ./cmd/loadcast

profile: ## the compiler's profile, taken again after the path of an event has changed
	go test -trimpath ./pipeline/partition -run '^$$' -bench Partitions -benchtime 1x -cpuprofile $(PROFILE) -o /dev/null

test: ## the tests that need only Go
	go test ./...

test-services: ## the tests against real Kafka, InfluxDB and other programs
	test/services up
	go test -tags services -count=1 -timeout 15m ./test; status=$$?; test/services down; exit $$status

test-interop: ## those, and the tests with slow builds or long runs, which .ci/run leaves out
	test/services up
	go test -tags services,interop -count=1 -timeout 3h ./test; status=$$?; test/services down; exit $$status

lint:
	go vet -tags services,interop ./...
	golangci-lint run
	cd bench/python && ruff check . && mypy .
	cd internal/lookahead/train && ruff check . && mypy .
	shellcheck .ci/run test/services test/htcondor

fuzz: ## every fuzz target, for FUZZTIME each
	grep -r --include='*_test.go' -oE '^func Fuzz\w*' . | while IFS=' ' read -r file name; do \
		go test "$${file%/*}" -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 10x || exit; \
	done

weights: ## the look-ahead's networks, trained again on simulated series; it needs PyTorch and 3 GB in dist/
	mkdir -p dist
	$(call train,far,1 2 3 4,3000)
	$(call train,near,5 6,6000)
	$(call train,young,7 8,6000)

# train takes a network, the simulator's seeds and the number of steps.
train = for seed in $2; do go run $(LOOKAHEAD)/train -network $1 -seed $$seed > dist/$1-$$seed.bin || exit; done; \
	python3 $(LOOKAHEAD)/train/train.py dist/$1-?.bin --steps $3 --out $(LOOKAHEAD)/$1.bin && rm dist/$1-?.bin

release: $(PLATFORMS:%=dist/loadcast-$(VERSION)-%.tar.gz) ## static archives and their checksums, in dist/
	cd dist && shasum -a 256 $(notdir $^) > loadcast-$(VERSION).sha256

dist/loadcast-$(VERSION)-%.tar.gz: FORCE
	mkdir -p $(@:.tar.gz=)
	GOOS=$(firstword $(subst -, ,$*)) GOARCH=$(lastword $(subst -, ,$*)) $(BUILD) -o $(@:.tar.gz=)/loadcast ./cmd/loadcast
	cp -R LICENSE README.md docs deploy $(@:.tar.gz=)
	tar -C dist -czf $@ $(notdir $(@:.tar.gz=))
	rm -r $(@:.tar.gz=)

clean:
	rm -rf loadcast loadcast-demo.lp dist

FORCE:
