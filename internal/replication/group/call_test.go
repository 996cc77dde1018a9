package group

import (
	"context"
	"errors"
	"net"
	"strings"
	"testing"
	"time"
)

func TestAnAttemptThatIsCutShortDoesNotHideTheCause(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, err := askInTurn(ctx, []string{"first", "second"}, func(_ context.Context, address string) (int, error) {
		if address == "first" {
			return 0, errors.New("unknown certificate")
		}
		cancel()
		return 0, net.ErrClosed
	})
	if err == nil || !strings.HasSuffix(err.Error(), "unknown certificate") {
		t.Errorf("got %v", err)
	}
}
