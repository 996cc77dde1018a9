package hashcmd_test

import "testing"

func TestImport(t *testing.T) {
	e, _ := start(t)
	c := e.Client()
	c.Expect("HIMPORT PREPARE u name age; HSET k old 1; HPEXPIRE k 9000 FIELDS 1 old", "+OK :1 *1 :1")
	e.Effects()
	c.Expect("HIMPORT SET k u ada 36; HGETALL k", "+OK *4 name ada age 36")
	if got, want := e.Effects(), "*1 MULTI *2 DEL k *6 HSET k name ada age 36 *1 EXEC"; got != want {
		t.Errorf("effects: got %q, want %q", got, want)
	}
	c.Expect("HIMPORT SET k u bob; HIMPORT PREPARE u a b a; HLEN k", "-ERR value count does not match fieldset field count -ERR duplicate field name in fieldset :2")
	c.Expect("HIMPORT PREPARE v id; HIMPORT PREPARE w id; HIMPORT DISCARD w; HIMPORT DISCARD w", "+OK +OK :1 :0")

	other := e.Client()
	other.Expect("HIMPORT SET k u bob 7", "-ERR no such fieldset")
	other.AdoptFieldsets(c.AppendFieldsets(nil))
	other.Expect("HIMPORT SET k u bob 7; HIMPORT SET j v 1; HGET k name; HGET j id", "+OK +OK bob 1")
	c.Expect("HIMPORT DISCARDALL; HIMPORT SET k v 1", ":2 -ERR no such fieldset")
	if held := c.HeldBytes(); held != 0 {
		t.Errorf("the client still holds %d bytes", held)
	}
}

func FuzzAdoptFieldsets(f *testing.F) {
	e, _ := start(f)
	c := e.Client()
	c.Do("HIMPORT PREPARE u name age")
	f.Add(c.AppendFieldsets(nil))
	f.Fuzz(func(t *testing.T, text []byte) {
		c.AdoptFieldsets(text)
		if kept := c.AppendFieldsets(nil); len(kept) > len(text) {
			t.Errorf("%q became %q", text, kept)
		}
	})
}
