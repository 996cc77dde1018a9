package group

import (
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
	for {
		var answer Answer
		err := errors.New("it has no members")
		for _, address := range addresses {
			attempt, cancel := context.WithTimeout(ctx, AnswerTimeout)
			answer, err = link.Call[Answer](attempt, m.Port, address, service, request)
			cancel()
			if IsFinal(err) {
				return answer, err
			}
		}
		if !engine.Sleep(ctx, askAgainDelay) {
			return answer, fmt.Errorf("no leader answers at %s: %s", strings.Join(addresses, ", "), err.Error())
		}
	}
}

// IsFinal reports whether the outcome of a call came from a leader.
func IsFinal(err error) bool {
	_, refused := errors.AsType[link.Refusal](err)
	return err == nil || refused && !errors.Is(err, ErrNotLeader) && !errors.Is(err, ErrOutcomeUnknown)
}
