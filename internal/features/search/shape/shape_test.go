package shape

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/peterstace/simplefeatures/geom"
)

func TestRelations(t *testing.T) {
	const framed = "POLYGON((0 0, 0 10, 10 10, 10 0, 0 0), (4 4, 4 6, 6 6, 6 4, 4 4))"
	for _, c := range []struct {
		text               string
		within, intersects bool
	}{
		{"POINT(2 2)", true, true},
		{"POINT(0 5)", false, true},
		{"POINT(10 10)", false, true},
		{"POINT(5 5)", false, false},
		{"POINT(20 5)", false, false},
		{"POLYGON((1 1, 3 1, 3 3, 1 3))", true, true},
		{"POLYGON((1 1, 1 9, 9 9, 9 1, 1 1))", false, true},
		{"POLYGON((10 10, 12 10, 12 12, 10 10))", false, true},
		{"POLYGON((-5 -5, 15 -5, 15 15, -5 15, -5 -5))", false, true},
		{"POLYGON((4.5 4.5, 5.5 4.5, 5 5.5, 4.5 4.5))", false, false},
	} {
		for _, flat := range []bool{true, false} {
			frame, _ := Parse(framed, flat)
			parsed, err := Parse(c.text, flat)
			if err != nil {
				t.Fatal(c.text, err)
			}
			s := Decode(parsed.Encode(), flat)
			if s.Within(frame) != c.within || s.Intersects(frame) != c.intersects || frame.Intersects(s) != c.intersects ||
				c.intersects && !s.Bounds().Meet(frame.Bounds()) {
				t.Errorf("%s, flat %v: within %v, intersects %v", c.text, flat, s.Within(frame), s.Intersects(frame))
			}
		}
	}
}

// star has points at two distances from a centre, in turn.
func star(points int, x, inner, outer float64) string {
	var xys []string
	for i := range points {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(points))
		radius := []float64{inner, outer}[i%2]
		xys = append(xys, fmt.Sprintf("%.9f %.9f", x+radius*cos, radius*sin))
	}
	return "POLYGON((" + strings.Join(xys, ",") + "))"
}

func TestIntricateShapesAreCheapOrRefused(t *testing.T) {
	parse := func(text string) *Shape {
		s, err := Parse(text, true)
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	if _, err := Parse(star(20_000, 0, 1, 40), true); !errors.Is(err, errIntricate) {
		t.Errorf("a large star gives %v", err)
	}
	if _, err := Parse("POLYGON(("+strings.Repeat("0 0,1 0,", 200_000)+"1 1))", true); !errors.Is(err, errIntricate) {
		t.Errorf("an edge that is drawn over and over gives %v", err)
	}
	parse("POLYGON((" + strings.Repeat("0 0,", 200_000) + "1 0,1 1))")
	small, shifted, disc := parse(star(1000, 0, 1, 40)), parse(star(1000, 3, 1, 40)), parse(star(5000, 0, 50, 50))
	if !small.Within(disc) || !small.Within(small) || small.Within(shifted) {
		t.Error("a star is within the wrong shapes")
	}
	if allocations := testing.AllocsPerRun(1, func() { small.Within(shifted) }); allocations > 10_000 {
		t.Errorf("crossing stars take %v allocations", allocations)
	}
}

func TestEdgesWithTiedMiddlesAreRefused(t *testing.T) {
	var zigzag strings.Builder
	for i := range 30_000 {
		fmt.Fprintf(&zigzag, "%d %g,", 1+i%2*80, float64(i)/30_000)
	}
	if _, err := Parse("POLYGON(("+zigzag.String()+"0 1,0 0))", true); !errors.Is(err, errIntricate) {
		t.Errorf("a zigzag gives %v", err)
	}
}

func triangle(x, y, side float64) string {
	return fmt.Sprintf("(%g %g,%g %g,%g %g,%[1]g %[2]g)", x, y, x+side, y, x, y+side)
}

func withHoles(polygon string, holes []string) string {
	return strings.TrimSuffix(polygon, ")") + "," + strings.Join(holes, ",") + ")"
}

func TestManyHolesInALongShoreAreAccepted(t *testing.T) {
	var holes []string
	for i := range 2500 {
		holes = append(holes, triangle(float64(i%50), float64(i/50), 0.5))
	}
	if _, err := Parse(withHoles(star(20_000, 0, 80, 80), holes), true); err != nil {
		t.Error(err)
	}
}

func TestShortcutsAgreeWithTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	anywhere := func() string {
		return triangle(float64(random.IntN(50)-25), float64(random.IntN(50)-25), float64(int(1)<<random.IntN(5)))
	}
	valid, located := 0, 0
	for range 200 {
		text := withHoles(star(300, 0, 27, 30), []string{anywhere(), anywhere(), anywhere()})
		g, _ := geom.UnmarshalWKT(text, geom.NoValidate{})
		s, err := Parse(text, true)
		if want := closed(g).Validate(); (err == nil) != (want == nil) {
			t.Fatalf("got %v, want %v for %s", err, want, text[strings.Index(text, ")"):])
		} else if err != nil {
			continue
		}
		valid++
		for range 5 {
			other, _ := Parse("POLYGON("+anywhere()+")", true)
			if inside, known := s.Locate(other.Bounds()); known {
				if located++; inside != other.Within(s) || inside != other.Intersects(s) {
					t.Fatalf("%s is located wrongly in %s", other.geometry.AsText(), text[strings.Index(text, ")"):])
				}
			}
		}
	}
	if valid < 20 || located < 20 {
		t.Errorf("only %d polygons were valid, and %d located", valid, located)
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{
		"POINT(1 2)", "POINT EMPTY", "POINT(1e308 -400)", "POLYGON((0 0, 1 1))", "POLYGON((0 0, 2 2, 2 0, 0 2, 0 0))", "LINESTRING(0 0, 1 1)",
		"POLYGON((0 90, 10 90, 20 91, 0 90))", "POLYGON((0 0, 360 0, 360 360, 0 0))", "POLYGON((170 0, -170 0, -170 9, 170 9))", "POLYGON((0 0, 180 0, 90 1))",
	} {
		f.Add(text, true)
		f.Add(text, false)
	}
	f.Fuzz(func(t *testing.T, text string, flat bool) {
		if s, err := Parse(text, flat); err == nil {
			other, _ := Parse("POLYGON((0 0, 0 10, 10 10, 0 0))", flat)
			if s = Decode(s.Encode(), flat); s.Within(other) && other.Within(s) && !s.Bounds().Meet(other.Bounds()) {
				t.Errorf("%s lies outside its bounds", text)
			}
			s.Intersects(other)
		}
	})
}
