package cli

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/redstartdb/redstart/internal/base/pace"
	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/types"
	_ "github.com/redstartdb/redstart/internal/types/all" // registers them
)

// scan visits the keys that match --pattern, a SCAN step at a time.
func (s *session) scan(ctx context.Context, visit func(keys client.Value) error) error {
	for cursor := "0"; ; {
		reply, err := s.do("SCAN", cursor, "MATCH", s.opts.pattern, "COUNT", strconv.Itoa(s.opts.scanCount))
		if err != nil {
			return err
		}
		if err := visit(reply.At(1)); err != nil {
			return err
		}
		if cursor = reply.At(0).Text; cursor == "0" {
			return nil
		}
		if err := pace.Sleep(ctx, s.opts.interval); err != nil {
			return err
		}
	}
}

func (s *session) listKeys(ctx context.Context) error {
	return s.scan(ctx, func(keys client.Value) error {
		for _, key := range keys.Elems {
			s.out.print(s.opts.format.reply(key))
		}
		return s.out.flush()
	})
}

// A measure says how to size a key of some type. Without a command, the type has no size.
type measure func(keyType, key string) (command []string, unit string)

func (s *session) bigKeys(ctx context.Context) error {
	return s.surveyKeys(ctx, func(keyType, key string) ([]string, string) {
		if d := types.Named(keyType); d != nil && d.Length.Command != "" {
			return []string{d.Length.Command, key}, d.Length.Unit
		}
		return nil, ""
	})
}

func (s *session) memKeys(ctx context.Context) error {
	return s.surveyKeys(ctx, func(_, key string) ([]string, string) {
		return []string{"MEMORY", "USAGE", key, "SAMPLES", strconv.Itoa(s.opts.memSamples)}, "bytes"
	})
}

// A survey sums up the keys seen so far.
type survey struct {
	keys, nameBytes int
	types           map[string]*typeSurvey
}

type typeSurvey struct {
	keys               int
	total, biggestSize int64
	biggest, unit      string // No unit means no sizes.
}

// surveyKeys scans and prints a summary. After Ctrl-C, that covers the keys seen until then.
func (s *session) surveyKeys(ctx context.Context, size measure) error {
	total, err := s.do("DBSIZE")
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	defer s.closeOnCancel(ctx)()
	// The total is only an estimate, as keys come and go, so the bar stops one short of it until the end.
	bar := newProgressBar(total.Int, "Scanning")
	found := survey{types: map[string]*typeSurvey{}}
	err = s.scan(ctx, func(keys client.Value) error {
		if err := found.add(s.conn, keys.Strings(), size); err != nil {
			return err
		}
		return bar.Set64(min(int64(found.keys), bar.GetMax64()-1))
	})
	if err = errors.Join(err, bar.Finish()); ctx.Err() != nil {
		err = errors.New("interrupted: the summary covers only part of the keys")
	} else if err != nil {
		return err
	}
	found.print(s.out, s.opts.format)
	return err
}

func (found *survey) add(conn *client.Conn, keys []string, size measure) error {
	commands := make([][]string, len(keys))
	for i, key := range keys {
		commands[i] = []string{"TYPE", key}
	}
	keyTypes, err := conn.Pipeline(commands...)
	if err != nil {
		return err
	}
	var sized []int
	commands = commands[:0]
	for i, keyType := range keyTypes {
		if err := keyType.Err(); err != nil {
			return err
		}
		if keyType.Text == "none" { // It has gone since the scan.
			continue
		}
		command, unit := size(keyType.Text, keys[i])
		found.count(keyType.Text, keys[i], unit)
		if command != nil {
			sized, commands = append(sized, i), append(commands, command)
		}
	}
	sizes, err := conn.Pipeline(commands...)
	for n, reply := range sizes {
		key, kind := keys[sized[n]], found.types[keyTypes[sized[n]].Text]
		if reply.Kind == client.Error {
			warn("Cannot size a key: " + withoutArguments(reply.Err()).Error())
		}
		if kind.total += reply.Int; reply.Int > kind.biggestSize {
			kind.biggest, kind.biggestSize = key, reply.Int
		}
	}
	return err
}

func (found *survey) count(keyType, key, unit string) {
	kind := cmp.Or(found.types[keyType], &typeSurvey{biggest: key, unit: unit})
	found.types[keyType] = kind
	kind.keys++
	found.keys++
	found.nameBytes += len(key)
}

func (found *survey) print(out *output, f format) {
	keys := float64(max(found.keys, 1))
	out.printf("-------- summary -------\n\nSampled %d keys in the keyspace!\n", found.keys)
	out.printf("Total key length in bytes is %d (avg len %.2f)\n\n", found.nameBytes, float64(found.nameBytes)/keys)
	names := slices.Sorted(maps.Keys(found.types))
	for _, name := range names {
		if kind := found.types[name]; kind.unit != "" {
			out.printf("Biggest %6s found %s has %d %s\n", name, f.quote(kind.biggest), kind.biggestSize, kind.unit)
		}
	}
	out.print("\n")
	for _, name := range names {
		kind := found.types[name]
		share := 100 * float64(kind.keys) / keys
		if kind.unit == "" {
			out.printf("%d %ss (%05.2f%% of keys)\n", kind.keys, name, share)
			continue
		}
		out.printf("%d %ss with %d %s (%05.2f%% of keys, avg size %.2f)\n",
			kind.keys, name, kind.total, kind.unit, share, float64(kind.total)/float64(kind.keys))
	}
}

// newProgressBar returns a bar on standard error, which shows only on a terminal.
func newProgressBar(total int64, description string) *progressbar.ProgressBar {
	return progressbar.NewOptions64(max(total, 1), progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetVisibility(isTerminal(os.Stderr)), progressbar.OptionSetDescription(description),
		progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
}
