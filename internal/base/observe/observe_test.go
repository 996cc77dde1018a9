package observe

import (
	"reflect"
	"testing"
	"time"
)

func TestSlowLog(t *testing.T) {
	var l SlowLog
	for range 3 {
		l.Add(SlowCall{Args: Abridge([][]byte{[]byte("abc"), []byte("ab"), nil, nil}, 3, 2)}, 2)
	}
	want := SlowCall{ID: 2, Args: []string{"ab... (1 more bytes)", "ab", "... (2 more arguments)"}}
	if got := l.Latest(5); len(got) != 2 || !reflect.DeepEqual(got[0], want) {
		t.Errorf("got %v", got)
	}
}

func TestSpikesKeepTheWorstOfEachSecond(t *testing.T) {
	var s Spikes
	for i := range int64(1000) {
		s.Add("command", time.Unix(i/2, 0), time.Duration(1000-i))
	}
	h := s.Events()["command"]
	if len(h.Samples) != samplesPerEvent || h.Worst != 1000 || h.Samples[samplesPerEvent-1] != (Sample{499, 2}) {
		t.Errorf("got %v", h)
	}
	if s.Forget("other") != 0 || s.Forget() != 1 {
		t.Error("Forget miscounts")
	}
}
