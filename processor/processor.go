package spansieveprocessor

import (
	"context"
	"math"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/configgrpc"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/collector/processor/processorhelper"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/peer"

	"github.com/spansieve/spansieve/processor/internal/metadata"
	"github.com/spansieve/spansieve/processor/internal/sievepb"
)

// Pseudonyms and added attributes can make a reply several times the size of its request, and the
// sidecar has already spooled the batch by then. So the only limit is protobuf's own.
const maxReplyBytes = math.MaxInt32

// gRPC's own backoff grows to two minutes, during which a sidecar that is back would sit idle.
var connectParams = grpc.ConnectParams{
	Backoff: backoff.Config{
		BaseDelay:  100 * time.Millisecond,
		Multiplier: backoff.DefaultConfig.Multiplier,
		Jitter:     backoff.DefaultConfig.Jitter,
		MaxDelay:   2 * time.Second,
	},
	// Left at zero, a handshake would get no longer than the current backoff delay.
	MinConnectTimeout: 20 * time.Second,
}

// otlpBatch is an OTLP export request of either signal.
type otlpBatch interface {
	MarshalProto() ([]byte, error)
	UnmarshalProto([]byte) error
}

type sieveMethod func(context.Context, *sievepb.ProcessRequest, ...grpc.CallOption) (*sievepb.ProcessResponse, error)

type sieveProcessor struct {
	config    *Config
	settings  component.TelemetrySettings
	telemetry *metadata.TelemetryBuilder
	withID    metric.MeasurementOption

	conn   *grpc.ClientConn
	client sievepb.SieveClient
}

func newSieveProcessor(set processor.Settings, config *Config) (*sieveProcessor, error) {
	telemetry, err := metadata.NewTelemetryBuilder(set.TelemetrySettings)
	if err != nil {
		return nil, err
	}
	return &sieveProcessor{
		config:    config,
		settings:  set.TelemetrySettings,
		telemetry: telemetry,
		withID:    metric.WithAttributes(attribute.String("processor", set.ID.String())),
	}, nil
}

// start does not wait for the connection, so the Collector and the sidecar can start in any order.
func (p *sieveProcessor) start(ctx context.Context, host component.Host) error {
	conn, err := p.config.Sidecar.ToClientConn(ctx, host.GetExtensions(), p.settings,
		configgrpc.WithGrpcDialOption(grpc.WithConnectParams(connectParams)))
	if err != nil {
		return err
	}
	p.conn, p.client = conn, sievepb.NewSieveClient(conn)
	return nil
}

func (p *sieveProcessor) shutdown(context.Context) error {
	p.telemetry.Shutdown()
	if p.conn == nil {
		return nil
	}
	conn := p.conn
	p.conn = nil
	return conn.Close()
}

func (p *sieveProcessor) processTraces(ctx context.Context, raw ptrace.Traces) (ptrace.Traces, error) {
	clean := ptraceotlp.NewExportRequest()
	if raw.SpanCount() > 0 {
		request := ptraceotlp.NewExportRequestFromTraces(raw)
		if err := p.exchange(ctx, p.client.ProcessTraces, request, clean, p.telemetry.ProcessorSpansieveRejectedSpans); err != nil {
			return ptrace.NewTraces(), err
		}
	}
	if clean.Traces().SpanCount() == 0 {
		return clean.Traces(), processorhelper.ErrSkipProcessingData
	}
	return clean.Traces(), nil
}

func (p *sieveProcessor) processLogs(ctx context.Context, raw plog.Logs) (plog.Logs, error) {
	clean := plogotlp.NewExportRequest()
	if raw.LogRecordCount() > 0 {
		request := plogotlp.NewExportRequestFromLogs(raw)
		if err := p.exchange(ctx, p.client.ProcessLogs, request, clean, p.telemetry.ProcessorSpansieveRejectedLogRecords); err != nil {
			return plog.NewLogs(), err
		}
	}
	if clean.Logs().LogRecordCount() == 0 {
		return clean.Logs(), processorhelper.ErrSkipProcessingData
	}
	return clean.Logs(), nil
}

// exchange sends raw to the sidecar and decodes the reply into clean.
func (p *sieveProcessor) exchange(ctx context.Context, call sieveMethod, raw, clean otlpBatch, rejected metric.Int64Counter) error {
	body, err := raw.MarshalProto()
	if err != nil {
		return p.refuse(errUnencodableBatch)
	}
	if p.config.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, p.config.Timeout)
		defer cancel()
	}

	var server peer.Peer
	reply, err := call(ctx, &sievepb.ProcessRequest{Otlp: body}, grpc.MaxCallRecvMsgSize(maxReplyBytes), grpc.Peer(&server))
	if err != nil {
		return p.refuse(senderError(err, server.Addr != nil))
	}
	if clean.UnmarshalProto(reply.GetOtlp()) != nil {
		return p.refuse(errUndecodableReply)
	}

	if count := reply.GetRejected(); count > 0 {
		rejected.Add(ctx, count, p.withID)
		p.settings.Logger.Debug("The sidecar left invalid items out of a batch",
			zap.Int64("rejected", count), zap.String("reason", reply.GetErrorMessage()))
	}
	return nil
}

// refuse logs err because the OTLP receiver only hands it to the sender, and the Collector's
// operator needs to see an outage too. The Collector's log sampling bounds the repeats.
func (p *sieveProcessor) refuse(err error) error {
	p.settings.Logger.Warn("Refused a batch", zap.Error(err))
	return err
}
