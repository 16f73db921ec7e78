package spansieveprocessor

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/metric"

	"github.com/spansieve/spansieve/processor/internal/metadata"
	"github.com/spansieve/spansieve/processor/internal/sievepb"
)

// otlpSignal is what differs between traces and logs.
type otlpSignal[T any] struct {
	method sieveMethod
	count  func(T) int
	size   func(T) int
	// On the wire, a batch is the same as its OTLP export request.
	marshal   func(T) ([]byte, error)
	unmarshal func([]byte) (T, error)
	partition func(*selector, T) (selected, others T)
	cut       func(batch T, at int) (head, tail T)

	bypassed, refused, rejected metric.Int64Counter
}

func newTraceSignal(telemetry *metadata.TelemetryBuilder) otlpSignal[ptrace.Traces] {
	return otlpSignal[ptrace.Traces]{
		method:    sievepb.SieveClient.ProcessTraces,
		count:     ptrace.Traces.SpanCount,
		size:      new(ptrace.ProtoMarshaler).TracesSize,
		marshal:   new(ptrace.ProtoMarshaler).MarshalTraces,
		unmarshal: new(ptrace.ProtoUnmarshaler).UnmarshalTraces,
		partition: (*selector).traces,
		cut: func(batch ptrace.Traces, at int) (head, tail ptrace.Traces) {
			return divideTraces(batch, firstN[ptrace.Span](at))
		},
		bypassed: telemetry.ProcessorSpansieveBypassedSpans,
		refused:  telemetry.ProcessorSpansieveRefusedSpans,
		rejected: telemetry.ProcessorSpansieveRejectedSpans,
	}
}

func newLogSignal(telemetry *metadata.TelemetryBuilder) otlpSignal[plog.Logs] {
	return otlpSignal[plog.Logs]{
		method:    sievepb.SieveClient.ProcessLogs,
		count:     plog.Logs.LogRecordCount,
		size:      new(plog.ProtoMarshaler).LogsSize,
		marshal:   new(plog.ProtoMarshaler).MarshalLogs,
		unmarshal: new(plog.ProtoUnmarshaler).UnmarshalLogs,
		partition: (*selector).logs,
		cut: func(batch plog.Logs, at int) (head, tail plog.Logs) {
			return divideLogs(batch, firstN[plog.LogRecord](at))
		},
		bypassed: telemetry.ProcessorSpansieveBypassedLogRecords,
		refused:  telemetry.ProcessorSpansieveRefusedLogRecords,
		rejected: telemetry.ProcessorSpansieveRejectedLogRecords,
	}
}

func firstN[Item any](n int) func(pcommon.Resource, Item) bool {
	return func(pcommon.Resource, Item) bool {
		n--
		return n >= 0
	}
}

// divideTraces copies each span to one side, asking once for each in order. A resource or scope
// is copied only to a side that has a span of it.
func divideTraces(batch ptrace.Traces, matches func(pcommon.Resource, ptrace.Span) bool) (matched, rest ptrace.Traces) {
	sides := [2]ptrace.Traces{ptrace.NewTraces(), ptrace.NewTraces()}
	for _, resource := range batch.ResourceSpans().All() {
		var resources [2]ptrace.ResourceSpans
		for _, scope := range resource.ScopeSpans().All() {
			var scopes [2]ptrace.ScopeSpans
			for _, span := range scope.Spans().All() {
				side := sideOf(matches(resource.Resource(), span))
				if resources[side] == (ptrace.ResourceSpans{}) {
					resources[side] = sides[side].ResourceSpans().AppendEmpty()
					resources[side].SetSchemaUrl(resource.SchemaUrl())
					resource.Resource().CopyTo(resources[side].Resource())
				}
				if scopes[side] == (ptrace.ScopeSpans{}) {
					scopes[side] = resources[side].ScopeSpans().AppendEmpty()
					scopes[side].SetSchemaUrl(scope.SchemaUrl())
					scope.Scope().CopyTo(scopes[side].Scope())
				}
				span.CopyTo(scopes[side].Spans().AppendEmpty())
			}
		}
	}
	return sides[0], sides[1]
}

// divideLogs is divideTraces for log records.
func divideLogs(batch plog.Logs, matches func(pcommon.Resource, plog.LogRecord) bool) (matched, rest plog.Logs) {
	sides := [2]plog.Logs{plog.NewLogs(), plog.NewLogs()}
	for _, resource := range batch.ResourceLogs().All() {
		var resources [2]plog.ResourceLogs
		for _, scope := range resource.ScopeLogs().All() {
			var scopes [2]plog.ScopeLogs
			for _, record := range scope.LogRecords().All() {
				side := sideOf(matches(resource.Resource(), record))
				if resources[side] == (plog.ResourceLogs{}) {
					resources[side] = sides[side].ResourceLogs().AppendEmpty()
					resources[side].SetSchemaUrl(resource.SchemaUrl())
					resource.Resource().CopyTo(resources[side].Resource())
				}
				if scopes[side] == (plog.ScopeLogs{}) {
					scopes[side] = resources[side].ScopeLogs().AppendEmpty()
					scopes[side].SetSchemaUrl(scope.SchemaUrl())
					scope.Scope().CopyTo(scopes[side].Scope())
				}
				record.CopyTo(scopes[side].LogRecords().AppendEmpty())
			}
		}
	}
	return sides[0], sides[1]
}

func sideOf(isMatch bool) int {
	if isMatch {
		return 0
	}
	return 1
}
