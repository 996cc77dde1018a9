package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/redstartdb/redstart/internal/base/pace"
)

const (
	pingPause    = 10 * time.Millisecond
	redrawPeriod = 100 * time.Millisecond
)

// A histogram counts round trips in buckets that are each 1% wider than the last, so its size is fixed.
type histogram struct {
	buckets       [3200]int // The last one starts at about 18 hours.
	count         int
	min, max, sum time.Duration
}

const bucketGrowth = 1.01

func bucketOf(d time.Duration) int {
	return min(int(math.Log(float64(max(d, 1)))/math.Log(bucketGrowth)), len(histogram{}.buckets)-1)
}

func (h *histogram) add(d time.Duration) {
	if h.count == 0 {
		h.min = d
	}
	h.buckets[bucketOf(d)]++
	h.count++
	h.min, h.max, h.sum = min(h.min, d), max(h.max, d), h.sum+d
}

// percentile overstates by at most the width of a bucket.
func (h *histogram) percentile(percent float64) time.Duration {
	rank := int(math.Ceil(percent / 100 * float64(h.count)))
	for i, count := range h.buckets {
		if rank -= count; rank <= 0 {
			return min(time.Duration(math.Pow(bucketGrowth, float64(i+1))), h.max)
		}
	}
	return h.max
}

var summaryLayouts = map[style]string{
	styleReadable:   "min: %.3f, max: %.3f, avg: %.3f, p50: %.3[5]f, p99: %.3f ms (%[4]d samples)",
	styleRaw:        "%.3f %.3f %.3f %d %.3f %.3f",
	styleCSV:        "%.3f,%.3f,%.3f,%d,%.3f,%.3f",
	styleJSON:       jsonSummaryLayout,
	styleQuotedJSON: jsonSummaryLayout,
}

const jsonSummaryLayout = `{"min":%.3f,"max":%.3f,"avg":%.3f,"count":%d,"p50":%.3f,"p99":%.3f}`

func (h *histogram) summary(in style) string {
	ms := func(d time.Duration) float64 { return d.Seconds() * 1000 }
	return fmt.Sprintf(summaryLayouts[in], ms(h.min), ms(h.max), ms(h.sum)/float64(h.count), h.count,
		ms(h.percentile(50)), ms(h.percentile(99)))
}

// chart draws a bar for each doubling of the time, from the fastest sample to the slowest.
func (h *histogram) chart() string {
	const barColumns = 40
	var limits []time.Duration
	var counts []int
	for limit, from := time.Millisecond/8, 0; from <= bucketOf(h.max); limit *= 2 {
		to, count := bucketOf(limit)+1, 0
		for _, n := range h.buckets[from:to] {
			count += n
		}
		if from = to; count > 0 || counts != nil {
			limits, counts = append(limits, limit), append(counts, count)
		}
	}
	var chart strings.Builder
	tallest := slices.Max(counts)
	for i, count := range counts {
		bar := strings.Repeat("#", (count*barColumns+tallest-1)/tallest)
		fmt.Fprintf(&chart, "<= %-8v |%-*s| %5.1f%% %d\n", limits[i], barColumns, bar, 100*float64(count)/float64(h.count), count)
	}
	return chart.String()
}

// sample pings for a period, at least once.
func (s *session) sample(ctx context.Context, h *histogram, period time.Duration) error {
	for end := time.Now().Add(period); ; {
		_, took, err := s.poll(ctx, "PING")
		if err != nil {
			return err
		}
		h.add(took)
		if err := pace.Sleep(ctx, pingPause); err != nil || !time.Now().Before(end) {
			return err
		}
	}
}

func (s *session) latency(ctx context.Context) error {
	return s.watchLatency(ctx, func(h *histogram) string { return h.summary(s.opts.format.style) + "\n" })
}

func (s *session) latencyDistribution(ctx context.Context) error {
	return s.watchLatency(ctx, func(h *histogram) string { return h.chart() + h.summary(styleReadable) + "\n" })
}

// watchLatency keeps a view of all samples up to date on a terminal. Elsewhere it prints it once.
func (s *session) watchLatency(ctx context.Context, view func(*histogram) string) error {
	period, times := time.Second, 1
	if s.out.isTerminal && s.opts.format.style == styleReadable {
		period, times = redrawPeriod, forever
	}
	var h histogram
	for i, lines := 0, 0; i != s.opts.times(times); i++ {
		conn := s.conn
		if err := s.sample(ctx, &h, cmp.Or(s.opts.interval, period)); err != nil {
			return err
		}
		if lines > 0 && conn == s.conn { // After a reconnection, its message lies between.
			s.out.control(fmt.Sprintf("\r\x1b[%dA", lines) + clearBelow)
		}
		text := view(&h)
		lines = strings.Count(text, "\n")
		s.out.control(wrapOff) // A wrapped line would upset the count.
		s.out.print(text)
		s.out.control(wrapOn)
		if err := s.out.flush(); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) latencyHistory(ctx context.Context) error {
	for i := 0; i != s.opts.times(forever); i++ {
		var h histogram
		if err := s.sample(ctx, &h, cmp.Or(s.opts.interval, 15*time.Second)); err != nil {
			return err
		}
		s.out.print(h.summary(s.opts.format.style) + "\n")
		if err := s.out.flush(); err != nil {
			return err
		}
	}
	return nil
}
