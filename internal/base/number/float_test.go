package number

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/redstartdb/redstart/internal/testpeer"
)

var oddFloats = []string{
	"", " ", "0x10", "0x1p3", "0x.8", "0x", "0x1p", "0X1.Fp-2", "inf", "+inf", "-Infinity", "infi", "nan", "+5", "+-5",
	" 5", "5 ", "\t5", ".5", "5.", ".", "-", "1.2.3", "1e", "1e+", "1e400", "-1e400", "1e-400", "4e-324", "0e-999",
	"1e-310", "1_0", "0x1_0", "-0", "-0.0", "1\x00", "1\x00a", "\x00", "1e99999999999999", "1e4932", "2e4932",
	"1e-4951", "2e-4951", "0x1p2000", "-1e-20", "1e19", "1e18", "4611686018427387904", "4611686018427388928",
	"0.999999999999999999", "0.000003814697265625", "18446744073709551615.5", "1e23", "5e-324", "1.7976931348623157e308",
	strings.Repeat("0", 5118) + "1", strings.Repeat("0", 5119) + "1",
}

func randomFloatText(r *rand.Rand) string {
	switch r.IntN(6) {
	case 0:
		return strconv.FormatFloat(math.Float64frombits(r.Uint64()), 'g', -1, 64)
	case 1:
		return strconv.FormatFloat(r.NormFloat64()*math.Pow10(r.IntN(40)-15), 'f', r.IntN(22), 64)
	case 2:
		return fmt.Sprintf("%de%d", r.Int64()>>r.IntN(63), r.IntN(60)-35)
	case 3:
		return fmt.Sprintf("-0x%xp%d", r.Uint64()>>r.IntN(64), r.IntN(100)-90)
	case 4:
		return fmt.Sprint(r.Float64())
	}
	return fmt.Sprintf("%d.%02d", r.IntN(2000)-1000, r.IntN(100))
}

// askRedis runs a pipeline of the commands made for odd and random texts, and checks each last reply.
func askRedis(t *testing.T, commands func(text string) [][]any, check func(text string, reply any, err error)) {
	client := redis.NewClient(&redis.Options{Addr: testpeer.Redis.Start(t).Addr, Protocol: 2, ReadTimeout: -1})
	defer func() { _ = client.Close() }()
	texts := append([]string(nil), oddFloats...)
	r := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		texts = append(texts, randomFloatText(r))
	}
	pipe := client.Pipeline()
	last := make([]*redis.Cmd, len(texts))
	for i, text := range texts {
		for _, args := range commands(text) {
			last[i] = pipe.Do(context.Background(), args...)
		}
	}
	_, _ = pipe.Exec(context.Background()) // Errors are compared one by one.
	for i, text := range texts {
		check(text, last[i].Val(), last[i].Err())
	}
}

func TestScoresMatchRedis(t *testing.T) {
	askRedis(t, func(text string) [][]any {
		return [][]any{{"DEL", "z"}, {"ZINCRBY", "z", text, "m"}}
	}, func(text string, want any, err error) {
		f, ok := ParseFloat([]byte(text))
		if got := string(AppendFloat(nil, f)); ok != (err == nil) || ok && got != want {
			t.Errorf("%.40q: got %s, %v; Redis says %v, %v", text, got, ok, want, err)
		}
	})
}

func TestBoundsMatchRedis(t *testing.T) {
	askRedis(t, func(text string) [][]any {
		return [][]any{{"ZADD", "z", 0, "m"}, {"ZCOUNT", "z", text, "inf"}}
	}, func(text string, count any, err error) {
		if f, ok := ParseBound([]byte(text)); ok != (err == nil) || ok && (f <= 0) != (count == int64(1)) {
			t.Errorf("%.40q: got %v, %v; Redis says %v, %v", text, f, ok, count, err)
		}
	})
}

func TestLongDoubleMatchesRedis(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	var starts []string
	askRedis(t, func(text string) [][]any {
		start := []string{"0", randomFloatText(r), randomFloatText(r), "-" + text + "1"}[len(starts)%4]
		starts = append(starts, start)
		return [][]any{{"SET", "k", start}, {"INCRBYFLOAT", "k", text}}
	}, func(text string, want any, err error) {
		start := starts[0]
		starts = starts[1:]
		x, xOK := ParseLongDouble([]byte(start))
		y, yOK := ParseLongDouble([]byte(text))
		sum, finite := x.Add(y)
		if ok := xOK && yOK && finite; ok != (err == nil) || ok && string(AppendLongDouble(nil, sum)) != want {
			t.Errorf("%.40q + %.40q: got %v, %v; Redis says %.60v, %v", start, text, sum, ok, want, err)
		}
	})
}

func TestLongDoubleOrder(t *testing.T) {
	ascending := strings.Fields("-inf -1e400 -2 -1.5 -1e-30 0 1e-30 1 1.0000000000000000002 inf")
	for i, a := range ascending {
		for j, b := range ascending {
			x, _ := ParseLongDouble([]byte(a))
			y, _ := ParseLongDouble([]byte(b))
			if x.Less(y) != (i < j) || y.Neg().Less(x.Neg()) != (i < j) {
				t.Errorf("%s and %s are misordered", a, b)
			}
		}
	}
}

func TestEverydayFloatsDoNotAllocate(t *testing.T) {
	text, buf := []byte("1000.09999999999999998"), make([]byte, 0, 64)
	if n := testing.AllocsPerRun(10, func() {
		f, _ := ParseFloat(text)
		AppendFloat(buf, f)
		x, _ := ParseLongDouble(text)
		x, _ = x.Add(x)
		AppendLongDouble(buf, x)
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzFloat(f *testing.F) {
	for _, text := range oddFloats {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if x, ok := ParseLongDouble(text); ok && !x.IsInf() {
			if _, ok := ParseLongDouble(AppendLongDouble(nil, x)); !ok {
				t.Errorf("long double %q does not read back", text)
			}
		}
		if x, ok := ParseFloat(text); ok {
			bound, _ := ParseBound(text)
			if back, _ := ParseFloat(AppendFloat(nil, x)); back != x || bound != x {
				t.Errorf("%q is %v, reads back as %v, and is %v as a bound", text, x, back, bound)
			}
		}
	})
}

func BenchmarkIncrByFloat(b *testing.B) {
	value, step := append(make([]byte, 0, 64), "1000"...), []byte("0.1")
	for b.Loop() {
		x, _ := ParseLongDouble(value)
		y, _ := ParseLongDouble(step)
		x, _ = x.Add(y)
		value = AppendLongDouble(value[:0], x)
	}
}
