package group

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/replication/group/link"
)

const (
	// AnswerTimeout is how long one member gets to answer before the next is asked.
	AnswerTimeout = time.Second
	// LeaderTimeout is how long a group gets to answer, which allows for an election.
	LeaderTimeout = 5 * time.Second

	askAgainDelay = 100 * time.Millisecond
)

// Ask calls a service of whichever of some members leads. The service must answer ErrNotLeader
// on the others, and bear being asked again: one that gives no answer may have done the work.
func Ask[Answer any](ctx context.Context, m *Member, addresses []string, service string, request any) (Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, LeaderTimeout)
	defer cancel()
	return askInTurn(ctx, addresses, func(attempt context.Context, address string) (Answer, error) {
		return link.Call[Answer](attempt, m.Port, address, service, request)
	})
}

// askInTurn goes on until the context ends. An attempt that this cuts short says nothing of the cause, so it reports the one before.
func askInTurn[Answer any](ctx context.Context, addresses []string, call func(context.Context, string) (Answer, error)) (none Answer, cause error) {
	deadline, _ := ctx.Deadline() // A dial may see it pass before the context does.
	for more := true; more; more = engine.Sleep(ctx, askAgainDelay) {
		for _, address := range addresses {
			attempt, cancel := context.WithTimeout(ctx, AnswerTimeout)
			answer, err := call(attempt, address)
			cancel()
			if IsFinal(err) {
				return answer, err
			} else if cause == nil || ctx.Err() == nil && time.Now().Before(deadline) {
				cause = err
			}
		}
	}
	return none, fmt.Errorf("no leader answers at %s: %s", strings.Join(addresses, ", "), cmp.Or(cause, errors.New("it has no members")).Error())
}

// IsFinal reports whether the outcome of a call came from a leader.
func IsFinal(err error) bool {
	_, refused := errors.AsType[link.Refusal](err)
	return err == nil || refused && !errors.Is(err, ErrNotLeader) && !errors.Is(err, ErrOutcomeUnknown)
}
