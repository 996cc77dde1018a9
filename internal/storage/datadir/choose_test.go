package datadir

import (
	"errors"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/config"
)

func TestChoice(t *testing.T) {
	source := func(kind Kind, path, fingerprint string, label Label) *Source {
		return &Source{Kind: kind, Files: []string{path}, fingerprint: fingerprint, Label: label}
	}
	var (
		journal  = source(Journal, "/journal/snapshot.rdb", "", Label{Lineage: "own", Supersedes: []string{"old aof"}})
		last     = source(Dump, "/dump.rdb", "last", Label{Lineage: "own", Serial: 2, Supersedes: []string{"old aof"}})
		backup   = source(Dump, "/dump.rdb", "backup", Label{Lineage: "own", Serial: 1})
		later    = source(Dump, "/dump.rdb", "later", Label{Lineage: "own", Serial: 3})
		released = source(Dump, "/dump.rdb", "released", Label{Lineage: "own"})
		foreign  = source(Dump, "/dump.rdb", "foreign", Label{})
		oldAOF   = source(AppendOnly, "/appendonly.aof", "old aof", Label{})
		newAOF   = source(AppendOnly, "/appendonly.aof", "new aof", Label{})
		own      = &ledger{Serial: 2, Dumps: map[string][]knownDump{"dump.rdb": {{Fingerprint: "last"}}}}
		others   = &ledger{Dumps: map[string][]knownDump{"other.rdb": nil}}
		damage   = errors.New("damage")
	)
	modes := [][]string{nil, {"--appendonly", "yes"}, {"--appendonly", "no"}, {"--appendonly", "no", "--save", ""}}
	for name, c := range map[string]struct {
		found survey
		want  string // by default, with appendonly yes, with appendonly no, and as a cache
	}{
		"nothing":                    {survey{}, "nothing nothing nothing nothing"},
		"a dump":                     {survey{dump: foreign}, "dump dump dump dump"},
		"an append-only file":        {survey{appendOnly: newAOF}, "aof aof aof nothing"},
		"both":                       {survey{dump: foreign, appendOnly: newAOF}, "stop aof dump dump"},
		"a dump made from the other": {survey{dump: last, appendOnly: oldAOF}, "dump dump dump dump"},
		"a broken manifest":          {survey{dump: foreign, appendOnlyErr: damage}, "stop stop stop dump"},
		"a journal":                  {survey{journal: journal, ledger: own}, "journal journal journal nothing"},
		"and its last dump":          {survey{journal: journal, ledger: own, dump: last}, "journal journal journal dump"},
		"and that dump put back":     {survey{journal: journal, ledger: own, dump: last, dumpPutBack: true}, "stop stop restore restore"},
		"and a backup":               {survey{journal: journal, ledger: own, dump: backup}, "stop stop restore restore"},
		"and a foreign dump":         {survey{journal: journal, ledger: own, dump: foreign}, "stop stop restore restore"},
		"and an old ledger":          {survey{journal: journal, ledger: own, dump: later}, "stop stop stop dump"},
		"and no ledger":              {survey{journal: journal, dump: last}, "stop stop stop dump"},
		"and the file it came from":  {survey{journal: journal, ledger: own, appendOnly: oldAOF}, "journal journal journal nothing"},
		"and another such file":      {survey{journal: journal, ledger: own, appendOnly: newAOF}, "stop stop stop nothing"},
		"of the first release":       {survey{journal: journal, dump: released}, "journal journal journal dump"},
		"and its dump touched":       {survey{journal: journal, dump: released, dumpTouched: true}, "journal journal restore restore"},
		"that and a foreign dump":    {survey{journal: journal, dump: foreign}, "stop stop restore restore"},
		"damaged":                    {survey{journalErr: damage, ledger: own, dump: last}, "stop stop stop dump"},
		"damaged, and a backup":      {survey{journalErr: damage, ledger: own, dump: backup}, "stop stop restore restore"},
		"of another dbfilename":      {survey{journal: journal, ledger: others, dump: foreign}, "stop stop dump dump"},
	} {
		var got []string
		c.found.dumpName = "dump.rdb"
		for _, flags := range modes {
			settings, err := config.Parse(flags)
			if err != nil {
				t.Fatal(err)
			}
			switch choice, err := c.found.choose(settings.Load(), false); {
			case err != nil:
				got = append(got, "stop")
			case choice.restores:
				got = append(got, "restore")
			default:
				got = append(got, map[Kind]string{Empty: "nothing", Journal: "journal", Dump: "dump", AppendOnly: "aof"}[choice.Kind])
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
