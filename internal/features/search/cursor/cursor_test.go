package cursor

import (
	"testing"
	"testing/synctest"
	"time"
)

func keep(string) bool { return true }

func TestACursorLastsWhileItIsUsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var table Table[string]
		id := table.Open("i", 1, time.Minute, "rows")
		for range 3 {
			if time.Sleep(59 * time.Second); !table.Use(id, keep) {
				t.Fatal("it is gone before its time")
			}
		}
		if time.Sleep(61 * time.Second); table.Use(id, keep) {
			t.Error("it has outlived its idle time")
		}
		if own, all := table.Count("i"); own+all != 0 {
			t.Error("it still counts")
		}
	})
}

func TestEachIndexHasItsLimit(t *testing.T) {
	var table Table[string]
	id := table.Open("i", 1, time.Hour, "rows")
	if table.Open("i", 1, time.Hour, "more") != 0 || table.Open("j", 1, time.Hour, "other") == 0 {
		t.Error("the limit is not that of one index")
	}
	table.Use(id, func(string) bool {
		if table.Use(id, keep) {
			t.Error("two use it at once")
		}
		table.CloseAll("i")
		return true
	})
	if table.CloseAll("j"); table.Use(id, keep) {
		t.Error("it has outlived its index")
	}
}
