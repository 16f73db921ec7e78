package spansieveprocessor

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/configgrpc"
	"go.opentelemetry.io/collector/config/configoptional"
	"go.opentelemetry.io/collector/config/configretry"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/collector/processor/processorhelper"

	"github.com/spansieve/spansieve/processor/internal/metadata"
)

const (
	defaultEndpoint = "127.0.0.1:14317"
	// Finding names in a very large span can take minutes.
	defaultTimeout   = 5 * time.Minute
	defaultNumTraces = 100_000
)

// NewFactory returns the factory of the spansieve processor.
func NewFactory() processor.Factory {
	return processor.NewFactory(
		metadata.Type,
		createDefaultConfig,
		processor.WithTraces(createTraces, metadata.TracesStability),
		processor.WithLogs(createLogs, metadata.LogsStability),
	)
}

func createDefaultConfig() component.Config {
	sidecar := configgrpc.NewDefaultClientConfig()
	sidecar.Endpoint = defaultEndpoint
	sidecar.TLS.Insecure = true
	// configgrpc's default is a ping every 10 s. A gRPC server with default settings takes that for
	// abuse and closes the connection, which would cut off every slow call.
	sidecar.Keepalive = configoptional.None[configgrpc.KeepaliveClientConfig]()
	return &Config{
		Sidecar: sidecar,
		Timeout: defaultTimeout,
		// The bound is below the 10 s after which an SDK gives up, so that it gets an answer.
		Retry: configretry.BackOffConfig{
			Enabled:             true,
			InitialInterval:     100 * time.Millisecond,
			RandomizationFactor: 0.5,
			Multiplier:          1.5,
			MaxInterval:         time.Second,
			MaxElapsedTime:      5 * time.Second,
		},
		MaxRequestSizeMiB: sidecarLimitMiB,
		Select:            SelectAll,
		GenAI:             GenAIConfig{NumTraces: defaultNumTraces},
		Forward:           ForwardAll,
	}
}

// processorhelper hands on one batch for each that it gets, and only on success. So the processor
// cuts a batch up first and gives each part to one of two helpers, which keep the Collector's
// standard item counts right.

func createTraces(ctx context.Context, set processor.Settings, cfg component.Config, next consumer.Traces) (processor.Traces, error) {
	p, err := newSieveProcessor(set, cfg.(*Config), newTraceSignal)
	if err != nil {
		return nil, err
	}
	sieve, sieveErr := processorhelper.NewTraces(ctx, set, cfg, next, p.sieve)
	bypass, bypassErr := processorhelper.NewTraces(ctx, set, cfg, next, p.bypass)
	if err := errors.Join(sieveErr, bypassErr); err != nil {
		return nil, err
	}
	entry, err := consumer.NewTraces(func(ctx context.Context, batch ptrace.Traces) error {
		return p.consume(ctx, batch, sieve.ConsumeTraces, bypass.ConsumeTraces)
	})
	return struct {
		component.Component
		consumer.Traces
	}{p.client, entry}, err
}

func createLogs(ctx context.Context, set processor.Settings, cfg component.Config, next consumer.Logs) (processor.Logs, error) {
	p, err := newSieveProcessor(set, cfg.(*Config), newLogSignal)
	if err != nil {
		return nil, err
	}
	sieve, sieveErr := processorhelper.NewLogs(ctx, set, cfg, next, p.sieve)
	bypass, bypassErr := processorhelper.NewLogs(ctx, set, cfg, next, p.bypass)
	if err := errors.Join(sieveErr, bypassErr); err != nil {
		return nil, err
	}
	entry, err := consumer.NewLogs(func(ctx context.Context, batch plog.Logs) error {
		return p.consume(ctx, batch, sieve.ConsumeLogs, bypass.ConsumeLogs)
	})
	return struct {
		component.Component
		consumer.Logs
	}{p.client, entry}, err
}
