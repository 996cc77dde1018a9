package searchcmd

import (
	"strings"

	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// A frame is what a reply has around its results.
type frame struct {
	results, total int
	// places is how many items each result adds to the flat array of RESP2.
	places   int
	expand   bool
	warnings []string
}

// enclose puts the frame around the results that have been written since start.
func (f frame) enclose(w *resp.Writer, start resp.Mark) {
	head := w.Mark()
	if !w.RESP3 {
		w.Array(1 + f.places*f.results)
		w.Int(f.total)
		w.MoveBack(head, start)
		return
	}
	format := "STRING"
	if f.expand {
		format = "EXPAND"
	}
	w.Map(5)
	label(w, "attributes").Array(0)
	label(w, "format").Status(format)
	label(w, "results").Array(f.results)
	w.MoveBack(head, start)
	label(w, "total_results").Int(f.total)
	statuses(label(w, "warning"), f.warnings)
}

// label writes the name of an entry as Redis's module does, which is as a status.
func label(w *resp.Writer, name string) *resp.Writer {
	w.Status(name)
	return w
}

// label3 is label for a name that only RESP3 shows.
func label3(w *resp.Writer, name string) *resp.Writer {
	if w.RESP3 {
		w.Status(name)
	}
	return w
}

// replyName writes a user's text as a status, like Redis, unless that would change it.
func replyName(w *resp.Writer, name string) {
	if strings.ContainsAny(name, "\r\n") {
		w.String(name)
	} else {
		w.Status(name)
	}
}

func statuses(w *resp.Writer, texts []string) {
	w.Array(len(texts))
	for _, text := range texts {
		replyName(w, text)
	}
}

func beginMap(w *resp.Writer) *resp.OpenMap { return w.BeginMap(replyName) }

// recountMap corrects the size of the map at start.
func recountMap(w *resp.Writer, start resp.Mark, guess, n int) {
	if !w.RESP3 {
		guess, n = 2*guess, 2*n
	}
	w.Recount(start, guess, n)
}
