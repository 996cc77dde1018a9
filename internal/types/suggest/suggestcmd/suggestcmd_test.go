package suggestcmd

import (
	"testing"

	"github.com/redstartdb/redstart/internal/engine/enginetest"
)

// The random commands leave these out, as Redis answers otherwise.
func TestListedDifferencesFromRedis(t *testing.T) {
	engine := enginetest.New(t, commands())
	c := engine.Client()
	c.Expect("FT.SUGADD s har 0; FT.SUGADD s har 0 INCR; FT.SUGLEN s", ":0 :0 :0")
	if effects := engine.Effects(); effects != "" {
		t.Errorf("ignored texts wrote %q", effects)
	}
	c.Expect("FT.SUGADD s har 1 PAYLOAD old; FT.SUGADD s harp 1; FT.SUGDEL s har; FT.SUGADD s har 9 INCR", ":1 :2 :1 :2")
	c.Expect("FT.SUGGET s har MAX 1 WITHPAYLOADS", "*2 har $-1")
	c.Expect("FT.SUGADD s z\xff\x80 1; FT.SUGGET s z", ":3 *1 z\xff\x80")
}
