package searchcmd

import (
	"cmp"

	"github.com/redstartdb/redstart/internal/features/search/expression"
	"github.com/redstartdb/redstart/internal/features/search/index"
	"github.com/redstartdb/redstart/internal/features/search/pipeline"
	"github.com/redstartdb/redstart/internal/features/search/tree"
)

// A query with scores goes round a cluster twice. First each group tells its index.Corpus, and then all score by the sum.
// The note of the second question is that sum, as rows of a name and a number.

// askCorpus is the note of the first question.
const askCorpus = "?"

// The names of the rows that are not terms.
const (
	corpusDocs   = "docs"
	corpusLength = "length"
)

// scoresTerms reports whether the scores of a parsed query depend on the corpus.
func (r *request) scoresTerms() (has bool) {
	r.root.Walk(func(n *tree.Node) { has = has || n.Op >= tree.Term && n.Op <= tree.Fuzzy })
	return has && r.scoring.Scorer != index.DocScore && r.scoring.Scorer != index.DisMax
}

func encodeCorpus(c *index.Corpus, reserve func(bytes int) error) ([]byte, error) {
	var rows pipeline.Rows
	add := func(name string, f float64) error {
		return rows.Append([]expression.Value{expression.TextValue(name), expression.NumberValue(f)}, reserve)
	}
	err := cmp.Or(add(corpusDocs, float64(c.Docs)), add(corpusLength, c.Length))
	for name, docs := range c.Terms {
		err = cmp.Or(err, add(name, float64(docs)))
	}
	return rows.Bytes, err
}

// sumOfCorpora borrows the encoded ones.
func sumOfCorpora(encoded ...[]byte) *index.Corpus {
	sum, row := &index.Corpus{Terms: map[string]int{}}, make([]expression.Value, 2)
	for _, bytes := range encoded {
		for rows := (pipeline.Rows{Count: len(bytes), Bytes: bytes}); rows.Take(row); {
			switch name, f := row[0].Text, row[1].Number; name {
			case corpusDocs:
				sum.Docs += int(f)
			case corpusLength:
				sum.Length += f
			default:
				sum.Terms[name] += int(f)
			}
		}
	}
	return sum
}
