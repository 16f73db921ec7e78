package spansieveprocessor

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/config/configcompression"
	"go.opentelemetry.io/collector/config/configgrpc"
	"go.opentelemetry.io/collector/config/configretry"
	"go.opentelemetry.io/collector/confmap"

	"github.com/spansieve/spansieve/processor/internal/sievepb"
)

// The largest request that the sidecar takes.
const sidecarLimitMiB = 64

var (
	errNoEndpoint      = errors.New("'sidecar::endpoint' must not be empty")
	errCompression     = errors.New("'sidecar::compression' must be none or gzip, because the sidecar accepts no other")
	errNegativeTimeout = errors.New("'timeout' must not be negative")
	errRetryInterval   = errors.New("'retry_on_failure' needs an 'initial_interval' and a 'max_interval' above 0, and a 'multiplier' of at least 1")
	errRequestSize     = fmt.Errorf("'max_request_size_mib' must be from 1 to %d", sidecarLimitMiB)
	errEmptyService    = errors.New("'services' must not hold an empty name")
	errSelect          = errors.New("'select' must be all or genai")
	errEmptyPrefix     = errors.New("'genai::key_prefixes' must not hold an empty prefix")
	errNumTraces       = errors.New("'genai::num_traces' must be at least 1")
	errForward         = errors.New("'forward' must be all, structure or none")
)

// Select names the spans that go to the sidecar.
type Select string

const (
	// SelectAll sends every span.
	SelectAll Select = "all"
	// SelectGenAI sends GenAI spans, the spans of traces seen to be GenAI, and error spans.
	SelectGenAI Select = "genai"
)

// Forward names how much of the clean batch goes down the pipeline.
type Forward string

const (
	// ForwardAll passes all of it on.
	ForwardAll Forward = "all"
	// ForwardStructure passes it on without content.
	ForwardStructure Forward = "structure"
	// ForwardNone leaves it to the sidecar.
	ForwardNone Forward = "none"
)

var replies = map[Forward]sievepb.Reply{
	ForwardAll:       sievepb.Reply_REPLY_ALL,
	ForwardStructure: sievepb.Reply_REPLY_STRUCTURE,
	ForwardNone:      sievepb.Reply_REPLY_NONE,
}

// Config is the processor's configuration.
type Config struct {
	// Sidecar is the gRPC connection to the sidecar.
	Sidecar configgrpc.ClientConfig `mapstructure:"sidecar"`

	// Timeout bounds one call to the sidecar. Zero leaves only the sender's own deadline.
	Timeout time.Duration `mapstructure:"timeout"`

	// Retry says how long a failed call is repeated before the sender gets the error. A
	// max_elapsed_time of zero repeats it for as long as the sender waits.
	Retry configretry.BackOffConfig `mapstructure:"retry_on_failure"`

	// MaxRequestSizeMiB is the size above which a batch is split over several calls.
	MaxRequestSizeMiB int `mapstructure:"max_request_size_mib"`

	// Services are the values of service.name that go to the sidecar. Empty means every service.
	Services []string `mapstructure:"services"`

	// Select narrows the spans of those services. Their log records always go to the sidecar.
	Select Select `mapstructure:"select"`

	// GenAI tunes SelectGenAI.
	GenAI GenAIConfig `mapstructure:"genai"`

	// Forward applies to what went to the sidecar. The rest is always passed on.
	Forward Forward `mapstructure:"forward"`
}

// GenAIConfig says how GenAI traces are recognised.
type GenAIConfig struct {
	// KeyPrefixes mark a span as GenAI, besides the built-in ones.
	KeyPrefixes []string `mapstructure:"key_prefixes"`

	// NumTraces is how many GenAI traces are remembered. The one silent for longest is forgotten first.
	NumTraces int `mapstructure:"num_traces"`
}

var (
	_ confmap.Unmarshaler = (*Config)(nil)
	_ confmap.Validator   = (*Config)(nil)
)

// Unmarshal makes plaintext the default only for a sidecar on this host with no TLS settings.
// The connection carries raw text, so sending it over a network unencrypted has to be asked for.
func (c *Config) Unmarshal(conf *confmap.Conf) error {
	if err := conf.Unmarshal(c); err != nil {
		return err
	}
	if !conf.IsSet("sidecar::tls::insecure") {
		c.Sidecar.TLS.Insecure = !conf.IsSet("sidecar::tls") && isLocal(c.Sidecar.Endpoint)
	}
	return nil
}

// Validate refuses settings that would make every call fail, or that could let raw text by unnoticed.
func (c *Config) Validate() error {
	var errs []error
	if c.Sidecar.Endpoint == "" {
		errs = append(errs, errNoEndpoint)
	}
	if kind := c.Sidecar.Compression; kind.IsCompressed() && kind != configcompression.TypeGzip {
		errs = append(errs, fmt.Errorf("%w: got %q", errCompression, kind))
	}
	if c.Timeout < 0 {
		errs = append(errs, errNegativeTimeout)
	}
	if r := c.Retry; r.Enabled && (r.InitialInterval <= 0 || r.MaxInterval <= 0 || r.Multiplier < 1) {
		errs = append(errs, errRetryInterval)
	}
	if c.MaxRequestSizeMiB < 1 || c.MaxRequestSizeMiB > sidecarLimitMiB {
		errs = append(errs, errRequestSize)
	}
	// An unset environment variable leaves an empty name, and its service would pass unredacted.
	if slices.Contains(c.Services, "") {
		errs = append(errs, errEmptyService)
	}
	if c.Select != SelectAll && c.Select != SelectGenAI {
		errs = append(errs, fmt.Errorf("%w: got %q", errSelect, c.Select))
	}
	if slices.Contains(c.GenAI.KeyPrefixes, "") {
		errs = append(errs, errEmptyPrefix)
	}
	if c.GenAI.NumTraces < 1 {
		errs = append(errs, errNumTraces)
	}
	if _, known := replies[c.Forward]; !known {
		errs = append(errs, fmt.Errorf("%w: got %q", errForward, c.Forward))
	}
	return errors.Join(errs...)
}

func isLocal(endpoint string) bool {
	if strings.HasPrefix(endpoint, "unix://") {
		return true
	}
	host, _, err := net.SplitHostPort(endpoint)
	return err == nil && (host == "localhost" || net.ParseIP(host).IsLoopback())
}
