package spansieveprocessor

import (
	"go.opentelemetry.io/collector/consumer/consumererror"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// The OTLP receiver gives the sender whichever gRPC status it finds in an error. So only two codes
// leave this package, the two that mean the same over gRPC and HTTP: UNAVAILABLE (503, retry) and
// INVALID_ARGUMENT (400, do not).
var (
	errUnencodableBatch = permanent("spansieve: the batch cannot be encoded")
	errUndecodableBatch = permanent("spansieve: the sidecar cannot decode the batch")
	// Left as RESOURCE_EXHAUSTED it would become a 429, which HTTP senders retry.
	errItemTooLarge     = permanent("spansieve: a span or log record is too large for the sidecar")
	errUndecodableReply = status.Error(codes.Unavailable, "spansieve: the sidecar's reply cannot be decoded")
)

func permanent(message string) error {
	return consumererror.NewPermanent(status.Error(codes.InvalidArgument, message))
}

// senderError turns a failed call into the error for the sender. connected says whether the call
// got as far as a server.
func senderError(err error, connected bool) error {
	failure := status.Convert(err)
	retry := retryInfo(failure)
	switch {
	case failure.Code() == codes.InvalidArgument:
		return errUndecodableBatch
	case failure.Code() == codes.ResourceExhausted && retry == nil:
		return errItemTooLarge
	}

	// A server's message is dropped, since grpcio fills it with the text of any uncaught exception,
	// which may quote the batch. Without a server, the message is gRPC's own and names the cause.
	result := status.Newf(codes.Unavailable, "spansieve: the call to the sidecar failed: %s", failure.Code())
	if !connected {
		result = status.Newf(codes.Unavailable, "spansieve: cannot reach the sidecar: %s", failure.Message())
	}
	if retry != nil {
		if delayed, err := result.WithDetails(retry); err == nil {
			result = delayed
		}
	}
	return result.Err()
}

// worse picks the error for a sender when parts of its batch failed in different ways. A retryable
// one wins: after a permanent one the sender would discard the parts that can still be saved.
func worse(first, second error) error {
	if first == nil || (second != nil && consumererror.IsPermanent(first) && !consumererror.IsPermanent(second)) {
		return second
	}
	return first
}

func retryInfo(s *status.Status) *errdetails.RetryInfo {
	for _, detail := range s.Details() {
		if info, ok := detail.(*errdetails.RetryInfo); ok {
			return info
		}
	}
	return nil
}
