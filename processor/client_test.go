package spansieveprocessor

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/spansieve/spansieve/processor/internal/sievepb"
)

const forever = 1 << 60

// failing serves a sidecar that answers err so many times and then recovers. The config retries
// quickly and without a bound.
func failing(t *testing.T, times int64, err error) (*Config, *atomic.Int64) {
	calls := new(atomic.Int64)
	config := serve(t, func(ctx context.Context, otlp []byte) (*sievepb.ProcessResponse, error) {
		if calls.Add(1) <= times {
			return nil, err
		}
		return echo(ctx, otlp)
	}).config()
	config.Retry.Enabled = true
	config.Retry.InitialInterval = time.Millisecond
	config.Retry.MaxInterval = 5 * time.Millisecond
	config.Retry.MaxElapsedTime = 0
	return config, calls
}

func fullFor(delay time.Duration) error {
	return must(status.New(codes.Unavailable, "full").WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(delay)})).Err()
}

func TestRetriesOutlastAShortOutage(t *testing.T) {
	forEachSignal(t, func(t *testing.T, s signal) {
		config, _ := failing(t, 3, status.Error(codes.Unavailable, ""))
		p := s.start(t, config)

		require.NoError(t, p.send(t.Context(), "text"))
		assert.Equal(t, [][]byte{s.encode("text")}, p.received())
		assert.Equal(t, 3, p.counter("spansieve_retries"))
		assert.Zero(t, p.counter("spansieve_refused_"+s.items))
	})
}

func TestRetriesEndInARetryableError(t *testing.T) {
	forEachSignal(t, func(t *testing.T, s signal) {
		for _, code := range []codes.Code{codes.Unavailable, codes.Unauthenticated, codes.PermissionDenied} {
			config, _ := failing(t, forever, status.Error(code, secret))
			config.Retry.MaxElapsedTime = 30 * time.Millisecond
			p := s.start(t, config)

			err := p.send(t.Context(), secret, "second")
			p.assertRefused(t, err, codes.Unavailable)
			assert.ErrorContains(t, err, code.String())
			assert.Equal(t, 2, p.counter("spansieve_refused_"+s.items))
		}
	})
}

func TestPermanentErrorIsNotRetried(t *testing.T) {
	forEachSignal(t, func(t *testing.T, s signal) {
		config, calls := failing(t, 1, status.Error(codes.InvalidArgument, ""))
		p := s.start(t, config)
		p.assertRefused(t, p.send(t.Context(), secret), codes.InvalidArgument)
		assert.EqualValues(t, 1, calls.Load())
	})
}

func TestDelayBeyondTheBoundIsLeftToTheSender(t *testing.T) {
	forEachSignal(t, func(t *testing.T, s signal) {
		config, calls := failing(t, 1, fullFor(2*time.Hour))
		config.Retry.MaxElapsedTime = time.Hour

		err := s.start(t, config).send(t.Context(), secret)
		assert.Equal(t, 2*time.Hour, retryInfo(status.Convert(err)).GetRetryDelay().AsDuration())
		assert.EqualValues(t, 1, calls.Load())
	})
}

func TestRetriesStopWithTheSenderOrTheCollector(t *testing.T) {
	forEachSignal(t, func(t *testing.T, s signal) {
		for _, isShutdown := range []bool{false, true} {
			config, calls := failing(t, forever, fullFor(time.Hour))
			p := s.start(t, config)
			ctx, cancel := context.WithCancel(t.Context())
			result := make(chan error, 1)
			go func() { result <- p.send(ctx, secret) }()
			require.Eventually(t, func() bool { return calls.Load() > 0 }, time.Minute, time.Millisecond)

			if isShutdown {
				require.NoError(t, p.shutdown(t.Context()))
			} else {
				cancel()
			}
			p.assertRefused(t, <-result, codes.Unavailable)
			cancel()
		}
	})
}
