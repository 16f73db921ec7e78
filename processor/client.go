package spansieveprocessor

import (
	"context"
	"math"
	"sync"
	"time"

	retry "github.com/cenkalti/backoff/v5"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/configgrpc"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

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

type sieveMethod func(sievepb.SieveClient, context.Context, *sievepb.ProcessRequest, ...grpc.CallOption) (*sievepb.ProcessResponse, error)

// client is the connection to the sidecar. Its errors are fit for the sender.
type client struct {
	config   *Config
	settings component.TelemetrySettings
	onRetry  func(context.Context)

	conn    *grpc.ClientConn
	stopped chan struct{}
	stop    sync.Once
}

// Start does not wait for the connection, so the Collector and the sidecar can start in any order.
func (c *client) Start(ctx context.Context, host component.Host) (err error) {
	c.conn, err = c.config.Sidecar.ToClientConn(ctx, host.GetExtensions(), c.settings,
		configgrpc.WithGrpcDialOption(grpc.WithConnectParams(connectParams)))
	return err
}

// Shutdown ends the calls and retries that are under way.
func (c *client) Shutdown(context.Context) (err error) {
	c.stop.Do(func() {
		close(c.stopped)
		if c.conn != nil {
			err = c.conn.Close()
		}
	})
	return err
}

// call may deliver a batch more than once, which the sidecar stores once.
func (c *client) call(ctx context.Context, method sieveMethod, otlp []byte) (*sievepb.ProcessResponse, error) {
	request := &sievepb.ProcessRequest{Otlp: otlp, Reply: replies[c.config.Forward]}
	policy := c.config.Retry
	delays := retry.ExponentialBackOff{
		InitialInterval:     policy.InitialInterval,
		RandomizationFactor: policy.RandomizationFactor,
		Multiplier:          policy.Multiplier,
		MaxInterval:         policy.MaxInterval,
	}
	// Only the waits are bound by it. A call that has started gets its whole timeout.
	retrying := ctx
	if policy.MaxElapsedTime > 0 {
		var cancel context.CancelFunc
		retrying, cancel = context.WithTimeout(ctx, policy.MaxElapsedTime)
		defer cancel()
	}

	for {
		reply, err := c.callOnce(ctx, method, request)
		if err == nil || !policy.Enabled || consumererror.IsPermanent(err) {
			return reply, err
		}
		asked := retryInfo(status.Convert(err)).GetRetryDelay().AsDuration()
		if !c.wait(retrying, max(delays.NextBackOff(), asked)) {
			return nil, err
		}
		c.onRetry(ctx)
	}
}

func (c *client) callOnce(ctx context.Context, method sieveMethod, request *sievepb.ProcessRequest) (*sievepb.ProcessResponse, error) {
	if c.config.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.config.Timeout)
		defer cancel()
	}
	var server peer.Peer
	reply, err := method(sievepb.NewSieveClient(c.conn), ctx, request, grpc.MaxCallRecvMsgSize(maxReplyBytes), grpc.Peer(&server))
	if err != nil {
		return nil, senderError(err, server.Addr != nil)
	}
	return reply, nil
}

// wait reports whether another call may follow. It does not sit out a delay that ends too late.
func (c *client) wait(ctx context.Context, delay time.Duration) bool {
	if deadline, bounded := ctx.Deadline(); bounded && time.Until(deadline) < delay {
		return false
	}
	select {
	case <-time.After(delay):
		return true
	case <-ctx.Done():
	case <-c.stopped:
	}
	return false
}
