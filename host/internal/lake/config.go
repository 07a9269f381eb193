package lake

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
)

const (
	configKey      = ".config.json"
	maxConfigBytes = 64 << 10
)

// config is a store's description of itself.
type config struct {
	NetworkPassphrase   string `json:"networkPassphrase"`
	Compression         string `json:"compression"`
	LedgersPerBatch     uint32 `json:"ledgersPerBatch"`
	BatchesPerPartition uint32 `json:"batchesPerPartition"`
}

// readConfig returns a store's description, once it has checked that the store can be read.
func readConfig(ctx context.Context, objects Objects) (config, error) {
	text, err := downloadConfig(ctx, objects)
	if errors.Is(err, fs.ErrNotExist) {
		return config{}, fmt.Errorf("no %s: give the root of a SEP-54 ledger store: %w", configKey, err)
	}
	if err != nil {
		return config{}, fmt.Errorf("reading %s: %w", configKey, err)
	}
	c, err := parseConfig(text)
	if err != nil {
		return config{}, fmt.Errorf("%s is %w: %w", configKey, ErrDamaged, err)
	}
	return c, nil
}

func downloadConfig(ctx context.Context, objects Objects) ([]byte, error) {
	body, err := objects.ReadObject(ctx, configKey)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(io.LimitReader(body, maxConfigBytes+1))
}

func parseConfig(text []byte) (config, error) {
	if len(text) > maxConfigBytes {
		return config{}, fmt.Errorf("it is over %d KiB", maxConfigBytes>>10)
	}
	var c config
	if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\uFEFF")), &c); err != nil {
		return config{}, fmt.Errorf("it is not the JSON of a SEP-54 store: %w", err)
	}
	isZstd := slices.Contains([]string{"", "zstd", "zst"}, c.Compression)
	switch {
	case c.NetworkPassphrase == "":
		return config{}, errors.New("it has no networkPassphrase")
	case c.LedgersPerBatch == 0:
		return config{}, errors.New("ledgersPerBatch must be at least 1")
	case !isZstd:
		return config{}, fmt.Errorf("its compression is %.20q, and only zstd can be read", c.Compression)
	}
	return c, nil
}
