package spansieveprocessor

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/config/configcompression"
	"go.opentelemetry.io/collector/config/configopaque"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/confmaptest"
)

func loadConfig(t *testing.T, id string) (*Config, error) {
	t.Helper()
	file, err := confmaptest.LoadConf(filepath.Join("testdata", "config.yaml"))
	require.NoError(t, err)
	require.Contains(t, file.ToStringMap(), id)
	section, err := file.Sub(id)
	require.NoError(t, err)

	config := createDefaultConfig().(*Config)
	if err := section.Unmarshal(config); err != nil {
		return nil, err
	}
	return config, confmap.Validate(config)
}

func TestDefaults(t *testing.T) {
	for _, id := range []string{"spansieve", "spansieve/readme"} {
		t.Run(id, func(t *testing.T) {
			config, err := loadConfig(t, id)
			require.NoError(t, err)
			assert.Equal(t, "127.0.0.1:14317", config.Sidecar.Endpoint)
			assert.True(t, config.Sidecar.TLS.Insecure)
			assert.False(t, config.Sidecar.Compression.IsCompressed())
			assert.False(t, config.Sidecar.WaitForReady)
			assert.False(t, config.Sidecar.Keepalive.HasValue())
			assert.Equal(t, 5*time.Minute, config.Timeout)
			assert.True(t, config.Retry.Enabled)
			assert.Equal(t, 5*time.Second, config.Retry.MaxElapsedTime)
			assert.Empty(t, config.Services)
			assert.Equal(t, SelectAll, config.Select)
			assert.Equal(t, ForwardAll, config.Forward)
		})
	}
}

func TestValidConfig(t *testing.T) {
	changes := map[string]func(*Config){
		"full": func(c *Config) {
			c.Sidecar.Endpoint = "sidecar.example:4000"
			c.Sidecar.Compression = configcompression.TypeGzip
			c.Sidecar.WaitForReady = true
			c.Sidecar.Headers = configopaque.MapList{{Name: "x-tenant", Value: "blue"}}
			c.Timeout = 30 * time.Second
			c.Retry.MaxElapsedTime = time.Minute
			c.MaxRequestSizeMiB = 4
			c.Services = []string{"agent", "tools"}
			c.Select = SelectGenAI
			c.GenAI = GenAIConfig{KeyPrefixes: []string{"acme.model"}, NumTraces: 10}
			c.Forward = ForwardStructure
		},
		"no_compression": func(c *Config) { c.Sidecar.Compression = "none" },
		"no_timeout":     func(c *Config) { c.Timeout = 0 },
	}
	for name, change := range changes {
		t.Run(name, func(t *testing.T) {
			want := createDefaultConfig().(*Config)
			change(want)
			got, err := loadConfig(t, "spansieve/"+name)
			require.NoError(t, err)
			assert.Equal(t, want, got)
		})
	}
}

func TestPlaintextIsTheDefaultOnlyOnThisHost(t *testing.T) {
	plaintext := map[string]bool{
		"localhost":     true,
		"ipv6_loopback": true,
		"unix":          true,
		"remote":        false,
		"local_tls":     false,
	}
	for name, want := range plaintext {
		t.Run(name, func(t *testing.T) {
			config, err := loadConfig(t, "spansieve/"+name)
			require.NoError(t, err)
			assert.Equal(t, want, config.Sidecar.TLS.Insecure)
		})
	}
}

func TestInvalidConfig(t *testing.T) {
	messages := map[string]string{
		"no_endpoint":      errNoEndpoint.Error(),
		"no_port":          "missing port",
		"zstd":             errCompression.Error() + `: got "zstd"`,
		"snappy":           errCompression.Error() + `: got "snappy"`,
		"negative_timeout": errNegativeTimeout.Error(),
		"busy_retry":       errRetryInterval.Error(),
		"short_retry":      "max_elapsed_time",
		"large_request":    errRequestSize.Error(),
		"empty_service":    errEmptyService.Error(),
		"bad_select":       errSelect.Error() + `: got "llm"`,
		"empty_prefix":     errEmptyPrefix.Error(),
		"no_traces":        errNumTraces.Error(),
		"bad_forward":      errForward.Error() + `: got "some"`,
		"unknown_key":      "time_out",
	}
	for name, want := range messages {
		t.Run(name, func(t *testing.T) {
			_, err := loadConfig(t, "spansieve/"+name)
			assert.ErrorContains(t, err, want)
		})
	}
}
