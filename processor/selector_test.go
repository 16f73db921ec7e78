package spansieveprocessor

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/processor/processortest"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/spansieve/spansieve/processor/internal/metadata"
	"github.com/spansieve/spansieve/processor/internal/sievepb"
)

// testSpan gets a resource and a scope of its own.
type testSpan struct {
	name, service, scope, key, event string
	trace                            byte
	failed                           bool
}

func batchOf(spans ...testSpan) ptrace.Traces {
	batch := ptrace.NewTraces()
	for _, s := range spans {
		resource := batch.ResourceSpans().AppendEmpty()
		resource.SetSchemaUrl("resource schema")
		if s.service != "" {
			resource.Resource().Attributes().PutStr("service.name", s.service)
		}
		scope := resource.ScopeSpans().AppendEmpty()
		scope.SetSchemaUrl("scope schema")
		scope.Scope().SetName(s.scope)
		span := scope.Spans().AppendEmpty()
		span.SetName(s.name)
		span.SetTraceID(pcommon.TraceID{s.trace})
		if s.key != "" {
			span.Attributes().PutStr(s.key, "value")
		}
		if s.event != "" {
			span.Events().AppendEmpty().SetName(s.event)
		}
		if s.failed {
			span.Status().SetCode(ptrace.StatusCodeError)
		}
	}
	batch.MarkReadOnly()
	return batch
}

func logsFrom(services ...string) plog.Logs {
	batch := plog.NewLogs()
	for _, service := range services {
		resource := batch.ResourceLogs().AppendEmpty()
		resource.SetSchemaUrl("resource schema")
		resource.Resource().Attributes().PutStr("service.name", service)
		scope := resource.ScopeLogs().AppendEmpty()
		scope.SetSchemaUrl("scope schema")
		scope.Scope().SetName("scope")
		scope.LogRecords().AppendEmpty().Body().SetStr("first")
		scope.LogRecords().AppendEmpty().Body().SetStr("second")
	}
	batch.MarkReadOnly()
	return batch
}

func selectorFor(choice Select, numTraces int, services ...string) *selector {
	genAI := GenAIConfig{KeyPrefixes: []string{"acme.model"}, NumTraces: numTraces}
	return must(newSelector(&Config{Services: services, Select: choice, GenAI: genAI}))
}

func assertDivided(t *testing.T, s *selector, batch, wantSelected, wantOthers []testSpan) {
	t.Helper()
	selected, others := s.traces(batchOf(batch...))
	assert.Equal(t, encodeTraces(batchOf(wantSelected...)), encodeTraces(selected))
	assert.Equal(t, encodeTraces(batchOf(wantOthers...)), encodeTraces(others))
}

func TestServices(t *testing.T) {
	type spans = []testSpan
	agent, unnamed := testSpan{service: "agent", scope: "http"}, testSpan{}
	other := testSpan{service: "agent-2", key: "gen_ai.system", failed: true}
	s := selectorFor(SelectAll, 1, "agent")

	assertDivided(t, s, spans{other, agent, unnamed}, spans{agent}, spans{other, unnamed})
	assertDivided(t, s, spans{agent}, spans{agent}, nil)
	assertDivided(t, s, spans{other}, nil, spans{other})
	assertDivided(t, selectorFor(SelectAll, 1), spans{other, unnamed}, spans{other, unnamed}, nil)
	assertDivided(t, selectorFor(SelectGenAI, 1, "agent"), spans{other, agent}, nil, spans{other, agent})
}

func TestLogsAreSelectedByServiceAlone(t *testing.T) {
	for _, c := range []struct{ batch, selected, others []string }{
		{[]string{"shop", "agent", "cart"}, []string{"agent"}, []string{"shop", "cart"}},
		{[]string{"agent"}, []string{"agent"}, nil},
		{[]string{"shop"}, nil, []string{"shop"}},
	} {
		selected, others := selectorFor(SelectGenAI, 1, "agent").logs(logsFrom(c.batch...))
		assert.Equal(t, encodeLogs(logsFrom(c.selected...)), encodeLogs(selected))
		assert.Equal(t, encodeLogs(logsFrom(c.others...)), encodeLogs(others))
	}
}

func TestSelectGenAI(t *testing.T) {
	for span, want := range map[testSpan]int{
		{key: "gen_ai.request.model"}:        1,
		{key: "openinference.span.kind"}:     1,
		{key: "acme.model.name"}:             1,
		{scope: "strands.telemetry"}:         1,
		{name: "claude_code.tool"}:           1,
		{event: "gen_ai.evaluation.result"}:  1,
		{failed: true}:                       1,
		{key: "error.type"}:                  1,
		{event: "exception"}:                 1,
		{key: "airline"}:                     0,
		{key: "http.route", event: "retry"}:  0,
		{name: "chat", scope: "chat-server"}: 0,
	} {
		selected, others := selectorFor(SelectGenAI, 1).traces(batchOf(span))
		assert.Equal(t, want, selected.SpanCount(), "%+v", span)
		assert.Equal(t, 1-want, others.SpanCount(), "%+v", span)
	}
}

func TestGenAITracesAreRememberedUpToTheBound(t *testing.T) {
	type spans = []testSpan
	plain := func(trace byte) testSpan { return testSpan{trace: trace} }
	chat := func(trace byte) testSpan { return testSpan{trace: trace, key: "gen_ai.system"} }
	s := selectorFor(SelectGenAI, 2)

	assertDivided(t, s, spans{plain(1)}, nil, spans{plain(1)})
	assertDivided(t, s, spans{plain(1), plain(2), chat(1)}, spans{plain(1), chat(1)}, spans{plain(2)})
	assertDivided(t, s, spans{chat(2)}, spans{chat(2)}, nil)
	// Trace 1 is still active, so trace 2 makes room for trace 3.
	assertDivided(t, s, spans{plain(1)}, spans{plain(1)}, nil)
	assertDivided(t, s, spans{chat(3)}, spans{chat(3)}, nil)
	assertDivided(t, s, spans{plain(1), plain(2), plain(3)}, spans{plain(1), plain(3)}, spans{plain(2)})

	many := spans{chat(4), chat(5), chat(6), plain(4)}
	assertDivided(t, s, many, many, nil)
}

var (
	agentSpan = testSpan{service: "agent", name: secret}
	shopSpan  = testSpan{service: "shop", name: "checkout"}
)

// sendMixed sends one span of a selected service and one of another.
func sendMixed(t *testing.T, config *Config, next consumer.Traces) (*pipeline, error) {
	config.Services = []string{"agent"}
	metrics := componenttest.NewTelemetry()
	t.Cleanup(func() { assert.NoError(t, metrics.Shutdown(context.Background())) })
	set := processortest.NewNopSettings(metadata.Type)
	set.TelemetrySettings = metrics.NewTelemetrySettings()
	p := must(NewFactory().CreateTraces(t.Context(), set, config, next))
	require.NoError(t, p.Start(t.Context(), componenttest.NewNopHost()))
	t.Cleanup(func() { assert.NoError(t, p.Shutdown(context.Background())) })
	return &pipeline{metrics: metrics}, p.ConsumeTraces(t.Context(), batchOf(agentSpan, shopSpan))
}

func TestOtherServicesGoOnBeforeTheSidecarAnswers(t *testing.T) {
	sink := new(consumertest.TracesSink)
	p, err := sendMixed(t, serve(t, func(_ context.Context, otlp []byte) (*sievepb.ProcessResponse, error) {
		assert.Equal(t, 1, sink.SpanCount())
		assert.Equal(t, encodeTraces(batchOf(agentSpan)), otlp)
		return nil, status.Error(codes.Unavailable, "")
	}).config(), sink)

	assert.Equal(t, codes.Unavailable, status.Code(err))
	assert.Equal(t, [][]byte{encodeTraces(batchOf(shopSpan))}, encodeAll(sink.AllTraces(), encodeTraces))
	for name, want := range map[string]int{
		"spansieve_bypassed_spans": 1, "spansieve_refused_spans": 1, "incoming_items": 2, "outgoing_items": 1,
	} {
		assert.Equal(t, want, p.counter(name), name)
	}
}

func TestForwardNoneStillPassesOtherServicesOn(t *testing.T) {
	sink, config := new(consumertest.TracesSink), serve(t, echo).config()
	config.Forward = ForwardNone
	_, err := sendMixed(t, config, sink)

	require.NoError(t, err)
	assert.Equal(t, [][]byte{encodeTraces(batchOf(shopSpan))}, encodeAll(sink.AllTraces(), encodeTraces))
}

func TestFailingExporterDoesNotKeepSpansFromTheSidecar(t *testing.T) {
	exporterErr := consumererror.NewPermanent(errors.New("refused"))
	for _, sidecarErr := range []error{nil, status.Error(codes.Unavailable, "")} {
		called := make(chan struct{}, 1)
		_, err := sendMixed(t, serve(t, func(context.Context, []byte) (*sievepb.ProcessResponse, error) {
			called <- struct{}{}
			return &sievepb.ProcessResponse{}, sidecarErr
		}).config(), consumertest.NewErr(exporterErr))

		assert.Len(t, called, 1)
		require.Error(t, err)
		assert.Equal(t, sidecarErr == nil, consumererror.IsPermanent(err))
	}
}

func TestWorse(t *testing.T) {
	retryable := errors.New("retryable")
	assert.NoError(t, worse(nil, nil))
	assert.Equal(t, errItemTooLarge, worse(errItemTooLarge, nil))
	assert.Equal(t, errItemTooLarge, worse(nil, errItemTooLarge))
	assert.Equal(t, retryable, worse(errItemTooLarge, retryable))
	assert.Equal(t, retryable, worse(retryable, errItemTooLarge))
}
