package spansieveprocessor

import (
	"context"
	"errors"

	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/collector/processor/processorhelper"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"

	"github.com/spansieve/spansieve/processor/internal/metadata"
)

// sieveProcessor is the processor for one signal, whose batches are of type T. It only reads the
// incoming batch.
type sieveProcessor[T any] struct {
	config    *Config
	signal    otlpSignal[T]
	selector  *selector
	client    *client
	logger    *zap.Logger
	telemetry *metadata.TelemetryBuilder
	withID    metric.MeasurementOption
}

func newSieveProcessor[T any](set processor.Settings, config *Config, newSignal func(*metadata.TelemetryBuilder) otlpSignal[T]) (*sieveProcessor[T], error) {
	telemetry, err := metadata.NewTelemetryBuilder(set.TelemetrySettings)
	if err != nil {
		return nil, err
	}
	selector, err := newSelector(config)
	if err != nil {
		return nil, err
	}
	withID := metric.WithAttributes(attribute.String("processor", set.ID.String()))
	return &sieveProcessor[T]{
		config:   config,
		signal:   newSignal(telemetry),
		selector: selector,
		client: &client{
			config:   config,
			settings: set.TelemetrySettings,
			onRetry:  func(ctx context.Context) { telemetry.ProcessorSpansieveRetries.Add(ctx, 1, withID) },
			stopped:  make(chan struct{}),
		},
		logger:    set.Logger,
		telemetry: telemetry,
		withID:    withID,
	}, nil
}

// consume cuts a batch into parts. sieve and bypass each run the method of that name on a part, and
// then the rest of the pipeline.
func (p *sieveProcessor[T]) consume(ctx context.Context, batch T, sieve, bypass func(context.Context, T) error) error {
	var result error
	selected, others := p.signal.partition(p.selector, batch)
	// These go first, so that a slow or absent sidecar does not hold them up.
	if p.signal.count(others) > 0 {
		result = bypass(ctx, others)
	}

	parts := p.split(selected)
	if len(parts) > 1 {
		p.telemetry.ProcessorSpansieveSplitBatches.Add(ctx, 1, p.withID)
	}
	for i, part := range parts {
		// A failure further down the pipeline does not keep the other parts from the sidecar.
		err := sieve(ctx, part)
		if away := (sidecarAway{}); errors.As(err, &away) {
			for _, unsent := range parts[i+1:] {
				p.signal.refused.Add(ctx, int64(p.signal.count(unsent)), p.withID)
			}
			return away.error
		}
		result = worse(result, err)
	}
	return result
}

// split keeps the order of items. One that is above the limit by itself becomes a part of its own,
// for the sidecar to take or refuse. A batch without items yields nothing, since its resources and
// scopes can still hold raw text.
func (p *sieveProcessor[T]) split(batch T) []T {
	count := p.signal.count(batch)
	if count == 0 {
		return nil
	}
	if count == 1 || p.signal.size(batch) <= p.config.MaxRequestSizeMiB<<20 {
		return []T{batch}
	}
	head, tail := p.signal.cut(batch, count/2)
	return append(p.split(head), p.split(tail)...)
}

func (p *sieveProcessor[T]) bypass(ctx context.Context, raw T) (T, error) {
	p.signal.bypassed.Add(ctx, int64(p.signal.count(raw)), p.withID)
	return raw, nil
}

// sieve returns the sidecar's clean copy of raw.
func (p *sieveProcessor[T]) sieve(ctx context.Context, raw T) (T, error) {
	var nothing T
	body, err := p.signal.marshal(raw)
	if err != nil {
		return nothing, p.refuse(ctx, raw, errUnencodableBatch)
	}
	reply, err := p.client.call(ctx, p.signal.method, body)
	if err != nil {
		return nothing, p.refuse(ctx, raw, err)
	}
	if count := reply.GetRejected(); count > 0 {
		p.signal.rejected.Add(ctx, count, p.withID)
		p.logger.Debug("The sidecar left invalid items out of a batch",
			zap.Int64("rejected", count), zap.String("reason", reply.GetErrorMessage()))
	}
	if p.config.Forward == ForwardNone {
		return nothing, processorhelper.ErrSkipProcessingData
	}

	clean, err := p.signal.unmarshal(reply.GetOtlp())
	if err != nil {
		return nothing, p.refuse(ctx, raw, errUndecodableReply)
	}
	if p.signal.count(clean) == 0 {
		return nothing, processorhelper.ErrSkipProcessingData
	}
	return clean, nil
}

// sidecarAway marks a retryable failure of the sidecar, after which further parts would fail too.
type sidecarAway struct{ error }

// refuse logs err because the OTLP receiver only hands it to the sender, and the Collector's
// operator needs to see an outage too. The Collector's log sampling bounds the repeats.
func (p *sieveProcessor[T]) refuse(ctx context.Context, raw T, err error) error {
	p.signal.refused.Add(ctx, int64(p.signal.count(raw)), p.withID)
	p.logger.Warn("Refused a batch", zap.Error(err))
	if consumererror.IsPermanent(err) {
		return err
	}
	return sidecarAway{err}
}
