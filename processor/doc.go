//go:generate go run github.com/bufbuild/buf/cmd/buf@v1.75.0 generate
//go:generate go tool -modfile=internal/tools/go.mod mdatagen metadata.yaml

// mdatagen names its tests' package after the directory. The first rewrite corrects that, and the
// second restores the references to the Collector's own processor package.
//go:generate gofmt -w -r "processor -> spansieveprocessor" generated_component_test.go generated_package_test.go
//go:generate gofmt -w -r "spansieveprocessor.x -> processor.x" generated_component_test.go

// Package spansieveprocessor sends each batch of traces or logs to the spansieve sidecar and passes
// the sidecar's clean reply down the pipeline in its place. It fails closed: without a reply,
// nothing that was meant for the sidecar goes on. Every rule about content lives in the sidecar.
package spansieveprocessor
