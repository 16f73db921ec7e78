package spansieveprocessor

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/config/configcompression"
	"go.opentelemetry.io/collector/config/configopaque"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/collector/processor/processortest"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	grpcmetadata "google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/spansieve/spansieve/processor/internal/metadata"
	"github.com/spansieve/spansieve/processor/internal/sievepb"
)

const (
	secret = "ada@example.com"
	mib    = 1 << 20
)

// handler is the behaviour of a stand-in sidecar, for both signals.
type handler func(ctx context.Context, otlp []byte) (*sievepb.ProcessResponse, error)

// replyKey is where a handler finds the request's Reply in its context.
type replyKey struct{}

func (h handler) ProcessTraces(ctx context.Context, r *sievepb.ProcessRequest) (*sievepb.ProcessResponse, error) {
	return h(context.WithValue(ctx, replyKey{}, r.GetReply()), r.GetOtlp())
}

func (h handler) ProcessLogs(ctx context.Context, r *sievepb.ProcessRequest) (*sievepb.ProcessResponse, error) {
	return h.ProcessTraces(ctx, r)
}

func echo(_ context.Context, otlp []byte) (*sievepb.ProcessResponse, error) {
	return &sievepb.ProcessResponse{Otlp: otlp}, nil
}

func answer(reply *sievepb.ProcessResponse, err error) handler {
	return func(context.Context, []byte) (*sievepb.ProcessResponse, error) { return reply, err }
}

// standIn is a gRPC server that keeps its port while it plays dead, so that no other process can
// take the port in between.
type standIn struct {
	net.Listener
	down   atomic.Bool
	hungUp atomic.Int64
}

func (s *standIn) Accept() (net.Conn, error) {
	for {
		conn, err := s.Listener.Accept()
		if err != nil || !s.down.Load() {
			return conn, err
		}
		conn.Close()
		s.hungUp.Add(1)
	}
}

func serve(t *testing.T, h handler) *standIn {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	sidecar := &standIn{Listener: listener}

	server := grpc.NewServer(grpc.MaxRecvMsgSize(64*mib), grpc.WaitForHandlers(true))
	sievepb.RegisterSieveServer(server, struct {
		handler
		sievepb.UnsafeSieveServer
	}{handler: h})
	go func() { _ = server.Serve(sidecar) }()
	t.Cleanup(server.Stop)
	return sidecar
}

func (s *standIn) config() *Config {
	config := createDefaultConfig().(*Config)
	config.Sidecar.Endpoint = s.Addr().String()
	config.Retry.Enabled = false
	return config
}

// signal lets one test cover traces and logs. A batch is a list of texts: span names or log bodies.
type signal struct {
	name, method, items string
	encode              func(texts ...string) []byte
	create              func(*testing.T, processor.Settings, *Config) *pipeline
}

// pipeline is the processor with a sink behind it.
type pipeline struct {
	send     func(ctx context.Context, texts ...string) error
	received func() [][]byte
	contexts func() []context.Context
	shutdown func(context.Context) error
	metrics  *componenttest.Telemetry
	logs     *observer.ObservedLogs
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func tracesOf(texts ...string) ptrace.Traces {
	batch := ptrace.NewTraces()
	spans := batch.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
	for _, text := range texts {
		spans.AppendEmpty().SetName(text)
	}
	return batch
}

func logsOf(texts ...string) plog.Logs {
	batch := plog.NewLogs()
	records := batch.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords()
	for _, text := range texts {
		records.AppendEmpty().Body().SetStr(text)
	}
	return batch
}

func encodeTraces(batch ptrace.Traces) []byte {
	return must(new(ptrace.ProtoMarshaler).MarshalTraces(batch))
}

func encodeLogs(batch plog.Logs) []byte {
	return must(new(plog.ProtoMarshaler).MarshalLogs(batch))
}

func encodeAll[T any](batches []T, encode func(T) []byte) (encoded [][]byte) {
	for _, batch := range batches {
		encoded = append(encoded, encode(batch))
	}
	return encoded
}

var signals = []signal{
	{
		name:   "traces",
		method: "/spansieve.v1.Sieve/ProcessTraces",
		items:  "spans",
		encode: func(texts ...string) []byte { return encodeTraces(tracesOf(texts...)) },
		create: func(t *testing.T, set processor.Settings, config *Config) *pipeline {
			sink := new(consumertest.TracesSink)
			p := must(NewFactory().CreateTraces(t.Context(), set, config, sink))
			require.NoError(t, p.Start(t.Context(), componenttest.NewNopHost()))
			t.Cleanup(func() { assert.NoError(t, p.Shutdown(context.Background())) })
			return &pipeline{
				send: func(ctx context.Context, texts ...string) error {
					batch := tracesOf(texts...)
					batch.MarkReadOnly()
					return p.ConsumeTraces(ctx, batch)
				},
				received: func() [][]byte { return encodeAll(sink.AllTraces(), encodeTraces) },
				contexts: sink.Contexts,
				shutdown: p.Shutdown,
			}
		},
	},
	{
		name:   "logs",
		method: "/spansieve.v1.Sieve/ProcessLogs",
		items:  "log_records",
		encode: func(texts ...string) []byte { return encodeLogs(logsOf(texts...)) },
		create: func(t *testing.T, set processor.Settings, config *Config) *pipeline {
			sink := new(consumertest.LogsSink)
			p := must(NewFactory().CreateLogs(t.Context(), set, config, sink))
			require.NoError(t, p.Start(t.Context(), componenttest.NewNopHost()))
			t.Cleanup(func() { assert.NoError(t, p.Shutdown(context.Background())) })
			return &pipeline{
				send: func(ctx context.Context, texts ...string) error {
					batch := logsOf(texts...)
					batch.MarkReadOnly()
					return p.ConsumeLogs(ctx, batch)
				},
				received: func() [][]byte { return encodeAll(sink.AllLogs(), encodeLogs) },
				contexts: sink.Contexts,
				shutdown: p.Shutdown,
			}
		},
	},
}

func forEachSignal(t *testing.T, test func(*testing.T, signal)) {
	for _, s := range signals {
		t.Run(s.name, func(t *testing.T) { test(t, s) })
	}
}

func (s signal) start(t *testing.T, config *Config) *pipeline {
	t.Helper()
	metrics := componenttest.NewTelemetry()
	t.Cleanup(func() { assert.NoError(t, metrics.Shutdown(context.Background())) })
	core, logs := observer.New(zap.DebugLevel)

	set := processortest.NewNopSettings(metadata.Type)
	set.TelemetrySettings = metrics.NewTelemetrySettings()
	set.Logger = zap.New(core)
	p := s.create(t, set, config)
	p.metrics, p.logs = metrics, logs
	return p
}

// assertRefused checks that the sender gets code, and that the batch went nowhere: not down the
// pipeline, not into the error and not into the log.
func (p *pipeline) assertRefused(t *testing.T, err error, code codes.Code) {
	t.Helper()
	require.Error(t, err)
	assert.Equal(t, code, status.Code(err))
	assert.Equal(t, code == codes.InvalidArgument, consumererror.IsPermanent(err))
	assert.Empty(t, p.received())
	assert.NotContains(t, err.Error(), secret)
	assert.NotContains(t, status.Convert(err).Proto().String(), secret)
	require.NotEmpty(t, p.logs.All())
	for _, entry := range p.logs.All() {
		assert.NotContains(t, fmt.Sprint(entry.Message, entry.ContextMap()), secret)
	}
}

func (p *pipeline) counter(name string) (total int) {
	if counter, err := p.metrics.GetMetric("otelcol_processor_" + name); err == nil {
		for _, point := range counter.Data.(metricdata.Sum[int64]).DataPoints {
			total += int(point.Value)
		}
	}
	return total
}

func TestLifecycle(t *testing.T) {
	forEachSignal(t, func(t *testing.T, s signal) {
		p := s.start(t, serve(t, echo).config())
		require.NoError(t, p.send(t.Context(), "before"))
		require.NoError(t, p.shutdown(t.Context()))
		require.NoError(t, p.shutdown(t.Context()))

		assert.Equal(t, codes.Unavailable, status.Code(p.send(t.Context(), "after")))
		assert.Equal(t, [][]byte{s.encode("before")}, p.received())
	})
}

func TestOnlyTheReplyGoesOn(t *testing.T) {
	forEachSignal(t, func(t *testing.T, s signal) {
		p := s.start(t, serve(t, func(ctx context.Context, otlp []byte) (*sievepb.ProcessResponse, error) {
			method, _ := grpc.Method(ctx)
			assert.Equal(t, s.method, method)
			assert.Equal(t, s.encode(secret, "second"), otlp)
			return &sievepb.ProcessResponse{Otlp: s.encode("<EMAIL>")}, nil
		}).config())

		require.NoError(t, p.send(t.Context(), secret, "second"))
		assert.Equal(t, [][]byte{s.encode("<EMAIL>")}, p.received())
		assert.Equal(t, []context.Context{t.Context()}, p.contexts(), "the call's timeout must not bind the next consumer")
	})
}

func TestInvalidUTF8ReachesTheSidecar(t *testing.T) {
	forEachSignal(t, func(t *testing.T, s signal) {
		p := s.start(t, serve(t, func(_ context.Context, otlp []byte) (*sievepb.ProcessResponse, error) {
			assert.Contains(t, string(otlp), "caf\xc3")
			return &sievepb.ProcessResponse{Otlp: s.encode("caf\ufffd")}, nil
		}).config())

		require.NoError(t, p.send(t.Context(), "caf\xc3"))
		assert.Equal(t, [][]byte{s.encode("caf\ufffd")}, p.received())
	})
}

func TestLargeItemWithALargerReply(t *testing.T) {
	forEachSignal(t, func(t *testing.T, s signal) {
		reply := s.encode(strings.Repeat("b", 80*mib))
		p := s.start(t, serve(t, func(_ context.Context, otlp []byte) (*sievepb.ProcessResponse, error) {
			assert.Greater(t, len(otlp), 20*mib)
			return &sievepb.ProcessResponse{Otlp: reply}, nil
		}).config())

		require.NoError(t, p.send(t.Context(), strings.Repeat("a", 20*mib)))
		received := p.received()
		require.Equal(t, 1, len(received))
		assert.True(t, string(reply) == string(received[0]), "the reply changed on its way")
	})
}

func TestItemAboveTheSidecarsLimitIsRefusedAlone(t *testing.T) {
	forEachSignal(t, func(t *testing.T, s signal) {
		p := s.start(t, serve(t, echo).config())
		err := p.send(t.Context(), "before", strings.Repeat("a", 64*mib), "after")

		assert.ErrorIs(t, err, errItemTooLarge)
		assert.True(t, consumererror.IsPermanent(err))
		assert.Equal(t, [][]byte{s.encode("before"), s.encode("after")}, p.received())
		assert.Equal(t, 1, p.counter("spansieve_refused_"+s.items))
	})
}

func TestLargeBatchIsSplitInOrder(t *testing.T) {
	forEachSignal(t, func(t *testing.T, s signal) {
		config := serve(t, echo).config()
		config.MaxRequestSizeMiB = 1
		p := s.start(t, config)
		a, b, c := strings.Repeat("a", mib/3), strings.Repeat("b", mib/2), strings.Repeat("c", 2*mib)

		require.NoError(t, p.send(t.Context(), a, b, c, "d"))
		want := [][]byte{s.encode(a, b), s.encode(c), s.encode("d")}
		assert.True(t, assert.ObjectsAreEqual(want, p.received()), "the parts differ")
		assert.Equal(t, 1, p.counter("spansieve_split_batches"))
		assert.Equal(t, 4, p.counter("incoming_items"))
		assert.Equal(t, 4, p.counter("outgoing_items"))
	})
}

func TestOutageDuringASplitBatchOutranksAPermanentError(t *testing.T) {
	forEachSignal(t, func(t *testing.T, s signal) {
		var calls atomic.Int64
		config := serve(t, func(context.Context, []byte) (*sievepb.ProcessResponse, error) {
			if calls.Add(1) == 1 {
				return nil, status.Error(codes.InvalidArgument, "")
			}
			return nil, status.Error(codes.Unavailable, "")
		}).config()
		config.MaxRequestSizeMiB = 1
		p := s.start(t, config)
		large := strings.Repeat("a", mib)

		p.assertRefused(t, p.send(t.Context(), large, large, large, large), codes.Unavailable)
		assert.EqualValues(t, 2, calls.Load())
		assert.Equal(t, 4, p.counter("spansieve_refused_"+s.items))
	})
}

func TestForwardIsAskedOfTheSidecar(t *testing.T) {
	forEachSignal(t, func(t *testing.T, s signal) {
		for forward, want := range map[Forward][][]byte{
			ForwardAll:       {s.encode("REPLY_ALL")},
			ForwardStructure: {s.encode("REPLY_STRUCTURE")},
			ForwardNone:      nil,
		} {
			asked := make(chan string, 1)
			config := serve(t, func(ctx context.Context, _ []byte) (*sievepb.ProcessResponse, error) {
				reply := ctx.Value(replyKey{}).(sievepb.Reply).String()
				asked <- reply
				return &sievepb.ProcessResponse{Otlp: s.encode(reply)}, nil
			}).config()
			config.Forward = forward
			p := s.start(t, config)

			require.NoError(t, p.send(t.Context(), secret))
			assert.Equal(t, "REPLY_"+strings.ToUpper(string(forward)), <-asked)
			assert.Equal(t, want, p.received())
		}
	})
}

func TestEmptyReplyIsSkipped(t *testing.T) {
	forEachSignal(t, func(t *testing.T, s signal) {
		for _, otlp := range [][]byte{nil, s.encode()} {
			p := s.start(t, serve(t, answer(&sievepb.ProcessResponse{Otlp: otlp}, nil)).config())
			require.NoError(t, p.send(t.Context(), secret))
			assert.Empty(t, p.received())
		}
	})
}

// A batch without items can still hold raw text, in its resource or scope.
func TestEmptyBatchIsSkippedWithoutACall(t *testing.T) {
	forEachSignal(t, func(t *testing.T, s signal) {
		p := s.start(t, serve(t, answer(nil, status.Error(codes.Internal, "unexpected call"))).config())
		require.NoError(t, p.send(t.Context()))
		assert.Empty(t, p.received())
	})
}

func TestRejectedItemsAreCounted(t *testing.T) {
	forEachSignal(t, func(t *testing.T, s signal) {
		for _, reply := range []struct {
			otlp    []byte
			batches int
		}{{s.encode("valid"), 2}, {nil, 0}} {
			response := &sievepb.ProcessResponse{Otlp: reply.otlp, Rejected: 3, ErrorMessage: "no trace id"}
			p := s.start(t, serve(t, answer(response, nil)).config())
			require.NoError(t, p.send(t.Context(), secret))
			require.NoError(t, p.send(t.Context(), secret))
			assert.Len(t, p.received(), reply.batches)

			assert.Equal(t, 6, p.counter("spansieve_rejected_"+s.items))
		}
	})
}

func TestEveryStatusCode(t *testing.T) {
	forEachSignal(t, func(t *testing.T, s signal) {
		for code := codes.Canceled; code <= codes.Unauthenticated; code++ {
			t.Run(code.String(), func(t *testing.T) {
				want := codes.Unavailable
				if code == codes.InvalidArgument || code == codes.ResourceExhausted {
					want = codes.InvalidArgument
				}
				p := s.start(t, serve(t, answer(nil, status.Error(code, "failed on "+secret))).config())
				p.assertRefused(t, p.send(t.Context(), secret), want)
			})
		}
	})
}

func TestRetryDelayReachesTheSender(t *testing.T) {
	forEachSignal(t, func(t *testing.T, s signal) {
		for _, code := range []codes.Code{codes.Unavailable, codes.ResourceExhausted} {
			full := must(status.New(code, "full").WithDetails(
				&errdetails.DebugInfo{Detail: secret},
				&errdetails.RetryInfo{RetryDelay: durationpb.New(7 * time.Second)},
			))
			p := s.start(t, serve(t, answer(nil, full.Err())).config())

			err := p.send(t.Context(), secret)
			p.assertRefused(t, err, codes.Unavailable)
			assert.Equal(t, 7*time.Second, retryInfo(status.Convert(err)).GetRetryDelay().AsDuration())
		}
	})
}

func TestUndecodableReplyIsRetryable(t *testing.T) {
	forEachSignal(t, func(t *testing.T, s signal) {
		// The valid start must not go on either.
		broken := append(s.encode(secret), 0x0a, 0x7f)
		p := s.start(t, serve(t, answer(&sievepb.ProcessResponse{Otlp: broken}, nil)).config())
		p.assertRefused(t, p.send(t.Context(), secret), codes.Unavailable)
	})
}

func TestTimeoutIsRetryable(t *testing.T) {
	forEachSignal(t, func(t *testing.T, s signal) {
		config := serve(t, func(ctx context.Context, _ []byte) (*sievepb.ProcessResponse, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}).config()
		config.Timeout = 20 * time.Millisecond
		p := s.start(t, config)
		p.assertRefused(t, p.send(t.Context(), secret), codes.Unavailable)
	})
}

func TestZeroTimeoutSetsNoDeadline(t *testing.T) {
	forEachSignal(t, func(t *testing.T, s signal) {
		config := serve(t, func(ctx context.Context, otlp []byte) (*sievepb.ProcessResponse, error) {
			_, bounded := ctx.Deadline()
			assert.False(t, bounded)
			return echo(ctx, otlp)
		}).config()
		config.Timeout = 0
		assert.NoError(t, s.start(t, config).send(t.Context(), "text"))
	})
}

func TestStartsWithoutASidecarAndReconnects(t *testing.T) {
	forEachSignal(t, func(t *testing.T, s signal) {
		sidecar := serve(t, echo)
		sidecar.down.Store(true)
		p := s.start(t, sidecar.config())

		err := p.send(t.Context(), secret)
		p.assertRefused(t, err, codes.Unavailable)
		assert.ErrorContains(t, err, "cannot reach the sidecar")

		sidecar.down.Store(false)
		require.Eventually(t, func() bool { return p.send(t.Context(), "again") == nil }, time.Minute, 10*time.Millisecond)
		assert.Equal(t, [][]byte{s.encode("again")}, p.received())
	})
}

func TestWaitForReadyHoldsTheBatchUntilTheSidecarIsUp(t *testing.T) {
	forEachSignal(t, func(t *testing.T, s signal) {
		sidecar := serve(t, echo)
		sidecar.down.Store(true)
		config := sidecar.config()
		config.Sidecar.WaitForReady = true
		p := s.start(t, config)

		result := make(chan error, 1)
		go func() { result <- p.send(t.Context(), "held") }()
		require.Eventually(t, func() bool { return sidecar.hungUp.Load() >= 3 }, time.Minute, 10*time.Millisecond)
		sidecar.down.Store(false)

		require.NoError(t, <-result)
		assert.Equal(t, [][]byte{s.encode("held")}, p.received())
	})
}

func TestHeadersAndCompressionReachTheSidecar(t *testing.T) {
	forEachSignal(t, func(t *testing.T, s signal) {
		config := serve(t, func(ctx context.Context, otlp []byte) (*sievepb.ProcessResponse, error) {
			assert.Equal(t, []string{"blue"}, grpcmetadata.ValueFromIncomingContext(ctx, "x-tenant"))
			stream := grpc.ServerTransportStreamFromContext(ctx).(interface{ RecvCompress() string })
			assert.Equal(t, "gzip", stream.RecvCompress())
			return echo(ctx, otlp)
		}).config()
		config.Sidecar.Headers = configopaque.MapList{{Name: "x-tenant", Value: "blue"}}
		config.Sidecar.Compression = configcompression.TypeGzip
		assert.NoError(t, s.start(t, config).send(t.Context(), "text"))
	})
}
