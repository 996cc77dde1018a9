package acl

import (
	"strings"
	"sync"
)

// foreignNames are commands and categories of Redis 8, its modules and Valkey that a server here
// may lack. A rule may name them all the same, so that one ACL file serves all, and it is kept,
// so that it applies once the command exists. Each line is a prefix, a colon, and what can follow.
const foreignNames = `
:pfdebug pfselftest trimslots delifeq clusterscan commandlog hotkeys sentinel group
@:json timeseries bloom cuckoo cms topk tdigest vectorset
client|:capa import-source
cluster|:cancelslotmigrations flushslot getslotmigrations migrateslots
commandlog|:get help len reset
hotkeys|:get help reset start stop
module|:load loadex unload
script|:show
sentinel|:ckquorum failover get-master-addr-by-name get-primary-addr-by-name help master masters myid replicas sentinels slaves
group|:add handover help members remove setstate
ar:count del delrange get getrange grep info insert lastitems len mget mset next op ring scan seek set
v:add card dim emb getattr info ismember links randmember range rem setattr sim
json.:arrappend arrindex arrinsert arrlen arrpop arrtrim clear debug del forget get merge mget mset
json.:numincrby nummultby numpowby objkeys objlen resp set strappend strlen toggle type
bf.:add card debug exists info insert load loadchunk madd mexists reserve scandump
cf.:add addnx compact count debug del exists info insert insertnx loadchunk mexists reserve scandump
cms.:incrby info initbydim initbyprob merge query
topk.:add count incrby info list query reserve
tdigest.:add byrank byrevrank cdf create info max merge min quantile rank reset revrank trimmed_mean
ts.:add alter create createrule decrby del deleterule get incrby info madd mget mrange mrevrange queryindex range revrange
timeseries.:clusterset hello infocluster innercommunication networktest refreshcluster
ft.:add aggregate aliasadd aliasdel aliaslist aliasupdate alter config create cursor debug del dictadd dictdel dictdump
ft.:drop dropindex explain explaincli get hybrid info mget profile search spellcheck sugadd sugdel sugget suglen
ft.:synadd syndump synupdate tagvals _list _createifnx _dropifx _dropindexifx _alterifnx _aliasaddifnx _aliasdelifx
ft.config|:get help set
ft.cursor|:del gc profile read
_ft.:config debug
search.:clusterinfo clusterrefresh clusterset
`

var foreign = sync.OnceValue(func() map[string]bool {
	names := map[string]bool{}
	for line := range strings.Lines(foreignNames) {
		prefix, endings, _ := strings.Cut(line, ":")
		for ending := range strings.FieldsSeq(endings) {
			names[prefix+ending] = true
		}
	}
	return names
})

// IsForeignCommand reports whether Redis, one of its modules or Valkey has a command of this
// name, so that it is no typo even if this server lacks it.
func IsForeignCommand(name string) bool {
	return !strings.ContainsAny(name, "@|") && foreign()[strings.ToLower(name)]
}
