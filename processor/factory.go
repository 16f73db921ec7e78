package spansieveprocessor

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/configgrpc"
	"go.opentelemetry.io/collector/config/configoptional"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/collector/processor/processorhelper"

	"github.com/spansieve/spansieve/processor/internal/metadata"
)

const (
	defaultEndpoint = "127.0.0.1:14317"
	// Finding names in a very large span can take minutes.
	defaultTimeout = 5 * time.Minute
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
	return &Config{Sidecar: sidecar, Timeout: defaultTimeout}
}

func createTraces(ctx context.Context, set processor.Settings, cfg component.Config, next consumer.Traces) (processor.Traces, error) {
	p, err := newSieveProcessor(set, cfg.(*Config))
	if err != nil {
		return nil, err
	}
	return processorhelper.NewTraces(ctx, set, cfg, next, p.processTraces, helperOptions(p)...)
}

func createLogs(ctx context.Context, set processor.Settings, cfg component.Config, next consumer.Logs) (processor.Logs, error) {
	p, err := newSieveProcessor(set, cfg.(*Config))
	if err != nil {
		return nil, err
	}
	return processorhelper.NewLogs(ctx, set, cfg, next, p.processLogs, helperOptions(p)...)
}

func helperOptions(p *sieveProcessor) []processorhelper.Option {
	return []processorhelper.Option{
		processorhelper.WithStart(p.start),
		processorhelper.WithShutdown(p.shutdown),
		// The incoming batch is only read: what goes on is decoded from the reply.
		processorhelper.WithCapabilities(consumer.Capabilities{MutatesData: false}),
	}
}
