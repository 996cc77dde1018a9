package operation

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/config/tlsconf/tlstest"
	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/testpeer"
)

var (
	cgroup   = flag.String("cgroup", "", "a control group with a limit of 1 GB, to run the server in")
	abuseFor = flag.Duration("abuse-for", 10*time.Second, "how long each kind of abuse lasts")
)

// kilobytes returns a figure from the status of the server's process.
func kilobytes(b *testing.B, conn *client.Conn, name string) int {
	pid := number(b, do(b, conn, "INFO", "server").Text, "process_id")
	return number(b, read(b, "/proc", strconv.Itoa(pid), "status"), name)
}

func BenchmarkIdle(b *testing.B) {
	program, id, tlsPort := testpeer.BuildRedstart(b), tlstest.New(b), strconv.Itoa(testpeer.FreePort(b))
	measure := func(b *testing.B, server *testpeer.Process, connections int, connect func() *client.Conn) {
		conn := dial(b, server)
		time.Sleep(time.Second)
		idle := kilobytes(b, conn, "VmRSS")
		for range connections {
			do(b, connect(), "SET", "k", "v")
		}
		time.Sleep(time.Second)
		b.ReportMetric(float64(idle)/1024, "idle-MB")
		b.ReportMetric(float64(kilobytes(b, conn, "VmRSS")-idle)/float64(connections), "KB/connection")
	}
	b.Run("tcp", func(b *testing.B) {
		server := testpeer.StartProgram(b, program, "--maxclients", "11000")
		measure(b, server, 10_000, func() *client.Conn { return dial(b, server) })
	})
	b.Run("tls", func(b *testing.B) {
		measure(b, testpeer.StartProgram(b, program, append(id.Flags(), "--tls-port", tlsPort)...), 2000, func() *client.Conn {
			conn, err := client.Dial(b.Context(), "tcp", "127.0.0.1:"+tlsPort, id.Client)
			check(b, err)
			b.Cleanup(func() { _ = conn.Close() })
			return conn
		})
	})
}

// An abuser keeps connections sending requests, and opens another whenever one is closed.
type abuser struct {
	connections int
	reads       bool
	requests    func(dst []byte) []byte
}

func sending(args ...string) func([]byte) []byte {
	return func(dst []byte) []byte { return resp.AppendCommand(dst, args...) }
}

func setting(size int) func([]byte) []byte {
	text := strings.Repeat("v", size)
	return func(dst []byte) []byte {
		return resp.AppendCommand(dst, "SET", strconv.FormatUint(rand.Uint64(), 36), text)
	}
}

func garbage(dst []byte) []byte {
	pieces := []string{"*", "$", "\r\n", "2147483647", "536870912", "-1", "3", "\"", "\x00", "GET ", string(rune(rand.IntN(256)))}
	return append(dst, pieces[rand.IntN(len(pieces))]...)
}

func abuses() map[string][]abuser {
	megabyte := strings.Repeat("x", 1<<20)
	writes, deaf := abuser{4, true, setting(1000)}, abuser{100, false, sending("GET", "big")}
	subscribers := []abuser{{1, false, sending("SUBSCRIBE", "news")}, {1, true, sending("PUBLISH", "news", megabyte[:1<<16])}}
	unfinished := abuser{20, false, func(dst []byte) []byte { return append(append(dst, "*999999\r\n$500000000\r\n"...), megabyte...) }}
	hugeReplies := abuser{10, false, sending(append([]string{"MGET"}, slices.Repeat([]string{"big"}, 5000)...)...)}
	everything := append(subscribers, writes, deaf, unfinished, hugeReplies)
	return map[string][]abuser{
		"endless-writes":       {writes},
		"endless-large-writes": {{4, true, setting(4 << 20)}},
		"endless-small-writes": {{4, true, setting(50)}},
		"100-never-read":       {deaf},
		"subscriber":           subscribers,
		"garbage":              {{20, false, garbage}, unfinished},
		"huge-replies":         {hugeReplies},
		"endless-transaction":  {{4, true, func(dst []byte) []byte { return append(dst, "MULTI\r\n"+strings.Repeat("GET k\r\n", 1000)...) }}},
		"everything":           everything,
		"everything-when-full": everything,
	}
}

func (a abuser) run(ctx context.Context, address string) {
	for ctx.Err() == nil {
		socket, err := net.Dial("tcp", address)
		if err != nil {
			return
		}
		stop := context.AfterFunc(ctx, func() { _ = socket.Close() })
		if a.reads {
			go func() {
				for space := make([]byte, 64<<10); ; {
					if _, err := socket.Read(space); err != nil {
						return
					}
				}
			}()
		}
		for batch := []byte(nil); err == nil; _, err = socket.Write(batch) {
			for batch = batch[:0]; len(batch) < 32<<10; {
				batch = a.requests(batch)
			}
		}
		if stop() {
			_ = socket.Close()
		}
	}
}

func startCapped(b *testing.B, program string) *testpeer.Process {
	if *cgroup == "" {
		return testpeer.StartProgram(b, program, "--max-resident-memory", "1gb")
	}
	launcher := filepath.Join(b.TempDir(), "launch")
	check(b, os.WriteFile(launcher, fmt.Appendf(nil, "#!/bin/sh\necho $$ >'%s/cgroup.procs' && exec '%s' \"$@\"\n", *cgroup, program), 0o700))
	return testpeer.StartProgram(b, launcher)
}

// fill writes until the server refuses.
func fill(b *testing.B, conn *client.Conn) {
	for i, text := 0, strings.Repeat("v", 1<<20); ; i++ {
		if _, err := conn.Do("SET", strconv.Itoa(i), text); err != nil {
			if !strings.HasPrefix(err.Error(), "OOM ") {
				b.Fatal(err)
			}
			return
		}
	}
}

func BenchmarkSurvival(b *testing.B) {
	program := testpeer.BuildRedstart(b)
	for name, abusers := range abuses() {
		b.Run(name, func(b *testing.B) {
			server := startCapped(b, program)
			bystander := dial(b, server)
			do(b, bystander, "MSET", "big", strings.Repeat("x", 1<<20), "small", "v")
			if strings.HasSuffix(name, "-when-full") {
				fill(b, bystander)
			}
			ctx, stop := context.WithTimeout(b.Context(), *abuseFor)
			var running sync.WaitGroup
			defer running.Wait()
			defer stop()
			for _, a := range abusers {
				for range a.connections {
					running.Go(func() { a.run(ctx, server.Addr) })
				}
			}
			var worst time.Duration
			for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
				start := time.Now()
				if reply, err := bystander.Do("GET", "small"); reply.Text != "v" {
					log := server.Output()
					b.Fatalf("the bystander got %v: %v\n%s", reply, err, log[max(len(log)-1000, 0):])
				}
				worst = max(worst, time.Since(start))
			}
			peak, info := kilobytes(b, bystander, "VmHWM")/1024, do(b, bystander, "INFO").Text
			if peak >= 1024 {
				b.Errorf("the server took %d MB", peak)
			}
			b.ReportMetric(float64(peak), "peak-MB")
			b.ReportMetric(float64(number(b, info, "used_memory")>>20), "data-MB")
			b.ReportMetric(float64(number(b, info, "total_error_replies")), "errors")
			b.ReportMetric(float64(number(b, info, "evicted_clients")+number(b, info, "client_output_buffer_limit_disconnections")), "closed")
			b.ReportMetric(float64(worst.Milliseconds()), "worst-GET-ms")
		})
	}
}
