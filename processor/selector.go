package spansieveprocessor

import (
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// What marks a GenAI span. These cover the marks of the sidecar's dialects and err on the wide side,
// because a span that is missed goes on unredacted. tests/test_recipes.py holds the two together.
var (
	genAIKeyPrefixes = []string{
		"gen_ai.", "llm.", "ai.", "mcp.", "openinference.", "traceloop.", "langfuse.", "langsmith.",
		"litellm.", "openlit.", "pydantic_ai.", "model_request_parameters", "gcp.vertex.agent.",
	}
	genAIScopePrefixes = []string{
		"com.anthropic.claude_code", "litellm", "openlit", "pydantic-ai", "strands.",
		"opentelemetry.instrumentation.chromadb", "opentelemetry.instrumentation.lancedb",
		"opentelemetry.instrumentation.marqo", "opentelemetry.instrumentation.milvus",
		"opentelemetry.instrumentation.pinecone", "opentelemetry.instrumentation.qdrant",
		"opentelemetry.instrumentation.weaviate",
	}
	genAINamePrefixes = []string{"claude_code.", "raw_gen_ai_request"}
)

// selector divides a batch into what goes to the sidecar and what passes it by.
type selector struct {
	// Empty means every service.
	services    map[string]bool
	keyPrefixes []string
	// Nil unless only GenAI is selected.
	genAITraces *lru.Cache[pcommon.TraceID, struct{}]
}

func newSelector(config *Config) (s *selector, err error) {
	s = &selector{services: map[string]bool{}, keyPrefixes: slices.Concat(genAIKeyPrefixes, config.GenAI.KeyPrefixes)}
	for _, name := range config.Services {
		s.services[name] = true
	}
	if config.Select == SelectGenAI {
		s.genAITraces, err = lru.New[pcommon.TraceID, struct{}](config.GenAI.NumTraces)
	}
	return s, err
}

func (s *selector) traces(batch ptrace.Traces) (selected, others ptrace.Traces) {
	// A batch that goes one way whole is not copied.
	switch covered := countCovered(s, batch.ResourceSpans().All()); {
	case covered == 0:
		return ptrace.NewTraces(), batch
	case s.genAITraces != nil:
		genAI := s.findGenAITraces(batch)
		return divideTraces(batch, func(resource pcommon.Resource, span ptrace.Span) bool {
			return s.covers(resource) && (genAI[span.TraceID()] || isError(span))
		})
	case covered == batch.ResourceSpans().Len():
		return batch, ptrace.NewTraces()
	}
	return divideTraces(batch, func(resource pcommon.Resource, _ ptrace.Span) bool { return s.covers(resource) })
}

func (s *selector) logs(batch plog.Logs) (selected, others plog.Logs) {
	switch countCovered(s, batch.ResourceLogs().All()) {
	case 0:
		return plog.NewLogs(), batch
	case batch.ResourceLogs().Len():
		return batch, plog.NewLogs()
	}
	return divideLogs(batch, func(resource pcommon.Resource, _ plog.LogRecord) bool { return s.covers(resource) })
}

func (s *selector) covers(resource pcommon.Resource) bool {
	if len(s.services) == 0 {
		return true
	}
	name, found := resource.Attributes().Get("service.name")
	return found && s.services[name.AsString()]
}

func countCovered[Group interface{ Resource() pcommon.Resource }](s *selector, groups func(func(int, Group) bool)) (count int) {
	for _, group := range groups {
		if s.covers(group.Resource()) {
			count++
		}
	}
	return count
}

// findGenAITraces looks at the whole batch before any span is routed. So the order of its spans does
// not matter, and neither does what the cache forgets meanwhile.
func (s *selector) findGenAITraces(batch ptrace.Traces) map[pcommon.TraceID]bool {
	found := map[pcommon.TraceID]bool{}
	for _, resource := range batch.ResourceSpans().All() {
		if !s.covers(resource.Resource()) {
			continue
		}
		for _, scope := range resource.ScopeSpans().All() {
			byScope := hasAnyPrefix(scope.Scope().Name(), genAIScopePrefixes)
			for _, span := range scope.Spans().All() {
				if id := span.TraceID(); !found[id] && (byScope || s.genAITraces.Contains(id) || s.isGenAI(span)) {
					found[id] = true
				}
			}
		}
	}
	for id := range found {
		s.genAITraces.Add(id, struct{}{})
	}
	return found
}

func (s *selector) isGenAI(span ptrace.Span) bool {
	for key := range span.Attributes().All() {
		if hasAnyPrefix(key, s.keyPrefixes) {
			return true
		}
	}
	for _, event := range span.Events().All() {
		if strings.HasPrefix(event.Name(), "gen_ai.") {
			return true
		}
	}
	return hasAnyPrefix(span.Name(), genAINamePrefixes)
}

// isError covers what the sidecar counts as a failure on a span that is not GenAI.
func isError(span ptrace.Span) bool {
	for _, event := range span.Events().All() {
		if strings.HasSuffix(event.Name(), "exception") {
			return true
		}
	}
	_, hasType := span.Attributes().Get("error.type")
	return hasType || span.Status().Code() == ptrace.StatusCodeError
}

func hasAnyPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
