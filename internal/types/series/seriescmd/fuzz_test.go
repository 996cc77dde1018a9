package seriescmd

import (
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/engine/enginetest"
)

func FuzzArguments(f *testing.F) {
	for _, seed := range []string{
		"TS.ADD s * 1e3 RETENTION 5 IGNORE 1 2 LABELS a b", "TS.MADD s 5 nan d 9 1", "TS.INCRBY s 1 TIMESTAMP 99", "TS.DEL s 3 +",
		"TS.REVRANGE d 1 99 LATEST FILTER_BY_TS 1 20 FILTER_BY_VALUE 0 9 COUNT 3 ALIGN + AGGREGATION twa,last 7 BUCKETTIMESTAMP ~ EMPTY",
		"TS.MRANGE - + SELECTED_LABELS a FILTER a=(b,c) c!= GROUPBY a REDUCE std.s", "TS.NRANGE 2 s d - + AGGREGATION avg min,max 9",
		"TS.READ s $ MAX_COUNT 2", "TS.QUERYLABELS VALUES a FILTER a=b", "TS.CREATERULE d s AGGREGATION sum 10 3", "TS.MGET LATEST FILTER a=b",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, command string) {
		if !strings.HasPrefix(command, "TS.") || strings.Contains(strings.ToUpper(command), "BLOCK") {
			return
		}
		c := enginetest.New(t, Commands()).Client()
		c.Do("TS.CREATE s LABELS a b; TS.CREATE d LABELS a c; TS.CREATERULE s d AGGREGATION twa 10; TS.MADD s 1 1 s 5 nan s 25 3 s 90 4")
		if c.Do(command) == "" {
			t.Error("no reply")
		}
	})
}

func FuzzValues(f *testing.F) {
	for _, seed := range []string{"0", "-0.25", "5e15", "12345678901234568", "1E-320", "123456.789", "01", "1e999"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		v, ok := parseValue([]byte(text))
		if !ok || math.IsNaN(v) {
			return
		}
		want, err := strconv.ParseFloat(text, 64)
		back, _ := parseValue(appendValue(nil, v))
		if err != nil || math.Float64bits(v) != math.Float64bits(want) || math.Float64bits(back) != math.Float64bits(v) {
			t.Errorf("%q is read as %v, and written as %s", text, v, appendValue(nil, v))
		}
	})
}
