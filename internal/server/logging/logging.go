// Package logging makes the logger that loglevel, logfile and log-format describe.
// Both formats escape line breaks and control characters, so no value can forge a line.
package logging

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"os"

	"github.com/redstartdb/redstart/internal/config"
)

// Verbose is Redis's level between debug and notice.
const Verbose = slog.LevelInfo - 2

var levels = map[string]slog.Level{
	"debug": slog.LevelDebug, "verbose": Verbose, "notice": slog.LevelInfo, "warning": slog.LevelWarn, "nothing": math.MaxInt,
}

// New returns a logger that follows changes of the settings. Without a logfile it writes to out.
func New(settings *config.Store, out io.Writer) (*slog.Logger, error) {
	if s := settings.Load(); s.LogFile != "" {
		out = file(s.Path(s.LogFile))
		if _, err := out.Write(nil); err != nil {
			return nil, fmt.Errorf("logfile: %w", err)
		}
	}
	options := &slog.HandlerOptions{ReplaceAttr: nameVerbose}
	return slog.New(handler{settings, slog.NewTextHandler(out, options), slog.NewJSONHandler(out, options)}), nil
}

func nameVerbose(_ []string, a slog.Attr) slog.Attr {
	if a.Key == slog.LevelKey && a.Value.Any() == Verbose {
		return slog.String(a.Key, "VERBOSE")
	}
	return a
}

// A file is opened for each line, so that rotating it needs no signal.
type file string

func (path file) Write(line []byte) (int, error) {
	f, err := os.OpenFile(string(path), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o640)
	if err != nil {
		return 0, err
	}
	n, err := f.Write(line)
	return n, errors.Join(err, f.Close())
}

type handler struct {
	settings   *config.Store
	text, json slog.Handler
}

func (h handler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= levels[h.settings.Load().LogLevel]
}

func (h handler) Handle(ctx context.Context, r slog.Record) error {
	if h.settings.Load().LogFormat == "json" {
		return h.json.Handle(ctx, r)
	}
	return h.text.Handle(ctx, r)
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.settings, h.text.WithAttrs(attrs), h.json.WithAttrs(attrs)}
}

func (h handler) WithGroup(name string) slog.Handler {
	return handler{h.settings, h.text.WithGroup(name), h.json.WithGroup(name)}
}
