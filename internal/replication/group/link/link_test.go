package link

import (
	"bytes"
	"context"
	"errors"
	"net"
	"strconv"
	"sync"
	"testing"
)

var errOdd = errors.New("the number is odd")

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// serveHalves starts a member that halves numbers, and returns its client address.
func serveHalves(t *testing.T, security *Security) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	address := "127.0.0.1:" + strconv.Itoa(l.Addr().(*net.TCPAddr).Port-PortOffset)
	p := NewPort(address, security)
	HandleCall(p, "halve", func(_ context.Context, n int) (int, error) {
		if n%2 != 0 {
			return 0, errOdd
		}
		return n / 2, nil
	})
	var serving sync.WaitGroup
	serving.Go(func() { p.Serve(t.Context(), l) })
	t.Cleanup(serving.Wait)
	return address
}

func TestOnlyTheSameSecretIsServed(t *testing.T) {
	secrets := map[string]*Security{"none": nil}
	for _, secret := range []string{"one secret", "another secret"} {
		security, err := SharedSecret(secret)
		must(t, err)
		secrets[secret] = security
	}
	for served, security := range secrets {
		address := serveHalves(t, security)
		for shown, security := range secrets {
			half, err := Call[int](t.Context(), NewPort("127.0.0.1:1", security), address, "halve", 8)
			if answered := err == nil && half == 4; answered != (served == shown) {
				t.Errorf("%q calling %q: %d, %v", shown, served, half, err)
			}
		}
	}
}

func TestErrorsOfACall(t *testing.T) {
	address, p := serveHalves(t, nil), NewPort("127.0.0.1:1", nil)
	if _, err := Call[int](t.Context(), p, address, "halve", 7); !errors.Is(err, errOdd) {
		t.Errorf("a refusal came back as %v", err)
	}
	if _, err := Call[int](t.Context(), p, address, "double", 7); err == nil || errors.As(err, new(Refusal)) {
		t.Errorf("an unknown service gave %v", err)
	}
}

func FuzzReadFrame(f *testing.F) {
	f.Add(append(AppendFrameHeader(nil, 3), "abc"...))
	f.Add(AppendFrameHeader(nil, 1<<40))
	f.Fuzz(func(t *testing.T, in []byte) {
		frame, err := readFrame(bytes.NewReader(in), nil, 1<<50)
		if err == nil && !bytes.HasPrefix(in, append(AppendFrameHeader(nil, len(frame)), frame...)) {
			t.Errorf("read %q", frame)
		}
	})
}
