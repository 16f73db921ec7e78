package spansieveprocessor

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"go.opentelemetry.io/collector/config/configcompression"
	"go.opentelemetry.io/collector/config/configgrpc"
	"go.opentelemetry.io/collector/confmap"
)

var (
	errNoEndpoint      = errors.New("'sidecar::endpoint' must not be empty")
	errCompression     = errors.New("'sidecar::compression' must be none or gzip, because the sidecar accepts no other")
	errNegativeTimeout = errors.New("'timeout' must not be negative")
)

// Config is the processor's configuration.
type Config struct {
	// Sidecar is the gRPC connection to the sidecar.
	Sidecar configgrpc.ClientConfig `mapstructure:"sidecar"`

	// Timeout bounds one call to the sidecar. Zero leaves only the sender's own deadline.
	Timeout time.Duration `mapstructure:"timeout"`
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

// Validate refuses settings that would make every call fail.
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
	return errors.Join(errs...)
}

func isLocal(endpoint string) bool {
	if strings.HasPrefix(endpoint, "unix://") {
		return true
	}
	host, _, err := net.SplitHostPort(endpoint)
	return err == nil && (host == "localhost" || net.ParseIP(host).IsLoopback())
}
