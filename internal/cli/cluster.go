package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/redstartdb/redstart/internal/protocol/client"
)

// The servers do the work of --cluster, so nothing is left half done if the client goes away.

const (
	clusterPollInterval = 100 * time.Millisecond
	// clusterReadyPolls bounds the wait for followers to learn what their leaders have committed.
	clusterReadyPolls = 50
)

// A clusterJob's first argument is always the address to connect to.
type clusterJob struct {
	name, syntax string
	arguments    int // or zero for any number
	run          func(s *session, ctx context.Context, args []string) error
}

var clusterJobs = []clusterJob{
	{"create", "ADDR...", 0, (*session).createCluster},
	{"add-group", "ADDR NEW", 2, (*session).addGroup},
	{"remove-group", "ADDR OLD", 2, (*session).removeGroup},
	{"rebalance", "ADDR", 1, (*session).rebalance},
	{"status", "ADDR", 1, (*session).clusterStatus},
}

var lackingClusterJobs = strings.Fields("check info fix reshard add-node del-node call set-timeout import backup")

func clusterJobList() string {
	var forms []string
	for _, job := range clusterJobs {
		forms = append(forms, job.name+" "+job.syntax)
	}
	return strings.Join(forms, ", ")
}

func findClusterJob(name string) int {
	return slices.IndexFunc(clusterJobs, func(job clusterJob) bool { return job.name == name })
}

// parseClusterArguments allows flags among the addresses, as redis-cli does.
func (o *options) parseClusterArguments(flags *flag.FlagSet) (err error) {
	if err := o.parseAmongArguments(flags); err != nil {
		return err
	}
	i := findClusterJob(o.clusterJob)
	if slices.Contains(lackingClusterJobs, o.clusterJob) {
		return fmt.Errorf("redstart-cli lacks --cluster %s, and has: %s", o.clusterJob, clusterJobList())
	}
	if i < 0 {
		return fmt.Errorf("--cluster takes one of: %s", clusterJobList())
	}
	if job := clusterJobs[i]; len(o.command) == 0 || job.arguments != 0 && len(o.command) != job.arguments {
		return fmt.Errorf("want --cluster %s %s, where ADDR is the host:port of a member", job.name, job.syntax)
	}
	if slices.ContainsFunc(o.command, func(address string) bool { return strings.ContainsAny(address, "@/") }) {
		return errors.New("--cluster takes addresses as host:port, and a password from -a or REDISCLI_AUTH")
	}
	o.host, o.port, err = net.SplitHostPort(o.command[0])
	if err != nil {
		return errors.New("--cluster takes addresses as host:port")
	}
	return nil
}

func (s *session) manageCluster(ctx context.Context) error {
	return clusterJobs[findClusterJob(s.opts.clusterJob)].run(s, ctx, s.opts.command)
}

func (s *session) createCluster(ctx context.Context, addresses []string) error {
	if _, err := s.do(append([]string{"CLUSTER", "CREATE"}, addresses[1:]...)...); err != nil {
		return err
	}
	for _, address := range addresses {
		host, port, _ := net.SplitHostPort(address) // The server has accepted it.
		if s.moveTo(host, port); s.connect(ctx) == nil {
			s.awaitSlots()
		} else {
			return fmt.Errorf("the cluster has been created, but %s does not let this client in", address)
		}
	}
	return s.clusterStatus(ctx, nil)
}

func (s *session) awaitSlots() {
	for range clusterReadyPolls {
		if info, err := s.do("CLUSTER", "INFO"); err != nil || strings.Contains(info.Text, "cluster_state:ok") {
			return
		}
		time.Sleep(clusterPollInterval)
	}
}

func (s *session) addGroup(ctx context.Context, args []string) error {
	if _, err := s.do("CLUSTER", "ADDGROUP", args[1]); err != nil {
		return err
	}
	err := s.clusterStatus(ctx, nil)
	s.out.print("The new group gets slots when you run --cluster rebalance.\n")
	return err
}

func (s *session) removeGroup(_ context.Context, args []string) error {
	return s.reshape("CLUSTER", "REMOVEGROUP", args[1])
}

func (s *session) rebalance(context.Context, []string) error {
	return s.reshape("CLUSTER", "REBALANCE")
}

// reshape gives an order, and shows its progress until no slot is left to move and no group to leave.
func (s *session) reshape(order ...string) error {
	if _, err := s.do(order...); err != nil {
		return err
	}
	status, err := s.do("CLUSTER", "STATUS")
	total, problem := status.Get("slots-to-move").Int, ""
	bar := newProgressBar(total, "Moving slots")
	for err == nil && !settled(status) {
		if now := status.Get("problem").Text; now != problem && now != "" {
			err, problem = bar.Clear(), now
			warn("Trying again after a failure with " + problem)
		}
		if err = errors.Join(err, bar.Set64(min(max(total-status.Get("slots-to-move").Int, 0), bar.GetMax64()-1))); err == nil {
			time.Sleep(clusterPollInterval)
			status, err = s.do("CLUSTER", "STATUS")
		}
	}
	if err != nil {
		return errors.Join(fmt.Errorf("%w; the cluster goes on by itself, see --cluster status", err), bar.Clear())
	}
	return errors.Join(bar.Finish(), s.printStatus(status))
}

// settled also waits for each group that answers to have heard the news.
func settled(status client.Value) bool {
	return status.Get("slots-to-move").Int == 0 && !slices.ContainsFunc(status.Get("groups").Elems, func(g client.Value) bool {
		return g.Get("leaving").Int != 0 || g.Get("epoch").Kind != client.Null && g.Get("epoch").Int < status.Get("epoch").Int
	})
}

func (s *session) clusterStatus(context.Context, []string) error {
	status, err := s.do("CLUSTER", "STATUS")
	if err != nil {
		return err
	}
	return s.printStatus(status)
}

// printStatus fails if a group is down.
func (s *session) printStatus(status client.Value) error {
	rows, down := "GROUP\tSLOTS\tKEYS\tSTATE\tMEMBERS (LEADER FIRST)\tRANGES\n", 0
	for _, g := range status.Get("groups").Elems {
		keys, state := g.Get("keys").Text, "ok"
		if g.Get("keys").Kind == client.Null {
			keys, state, down = "?", "down", down+1
		}
		for _, mark := range []string{"director", "leaving"} {
			if g.Get(mark).Int != 0 {
				state += "," + mark
			}
		}
		rows += fmt.Sprintf("%s\t%d\t%s\t%s\t%s\t%s\n", oneLine(g.Get("id").Text), g.Get("slots").Int, keys, state,
			oneLine(strings.Join(g.Get("members").Strings(), " ")), oneLine(g.Get("ranges").Text))
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, err := fmt.Fprint(table, rows)
	err = errors.Join(err, table.Flush())
	s.out.printf("%sEpoch %d, %d slots to move.\n", text.String(), status.Get("epoch").Int, status.Get("slots-to-move").Int)
	if problem := status.Get("problem").Text; problem != "" {
		s.out.printf("The last move failed: %s\n", problem)
	}
	if down > 0 {
		return fmt.Errorf("groups without a leader that answers: %d", down)
	}
	return err
}
