package main

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// A form is a line of commands, quoted as for redis-cli, with semicolons between. It may have these blanks:
//
//	<n>       one number below stockSize, so that the data stays bounded
//	<new>     one number that has never been used, so that whatever is kept by name and not forgotten piles up
//	<count>   such a number, but another each time
//	<words>   a few words that have never been used
//	<text>    a value of 1 to 2 KB that compresses, in a vocabulary that changes, so that dictionaries are renewed
//	<large>   200 to 300 KB that do not compress, which replies pin
//	<vector>  eight float32s

const stockSize = 60

const setUp = `FT.CREATE docs PREFIX 1 doc: SCHEMA body TEXT PHONETIC dm:en colour TAG price NUMERIC SORTABLE spot GEO ` +
	`area GEOSHAPE FLAT look VECTOR HNSW 8 TYPE FLOAT32 DIM 8 DISTANCE_METRIC COSINE EF_CONSTRUCTION 20; ` +
	`FT.CREATE orders ON JSON PREFIX 1 order: SCHEMA $.note AS note TEXT $.tags[*] AS tag TAG $.total AS total NUMERIC ` +
	`$.look AS look VECTOR FLAT 6 TYPE FLOAT32 DIM 2 DISTANCE_METRIC L2; ` +
	`BF.RESERVE seen 0.01 1000000 NONSCALING; CF.RESERVE present 1000; CMS.INITBYDIM counts 500 4; TOPK.RESERVE popular 20; TDIGEST.CREATE delays`

// writes leave data that is capped, deleted or expiring. Database 1 is a cache that outgrows maxmemory.
const writes = `SELECT 1; SET cache:<new> <text> EX 600; SET other:<new> <text> EX 600; SET third:<new> <text> EX 600; SELECT 0
	SELECT 1; MSETEX 4 a<new>:x <text> b<new>:x <text> c<new>:x <text> d<new>:x <text> EX 600; SELECT 0
	SELECT 1; HSET page:<new> head <text> body <text>; EXPIRE page:<new> 600; RPUSH log:<new> <text> <text>; EXPIRE log:<new> 600; SELECT 0
	SET session:<new> <text> PX 500; GETEX session:<new> PX 700; INCR counter:<n>; INCRBYFLOAT float:<n> 0.5
	APPEND text:<new> <text>; RENAME text:<new> moved:<new>; COPY moved:<new> copy:<new>; UNLINK moved:<new>; PEXPIRE copy:<new> 300
	MSET p<new>:user:1 a p<new>:user:2 b p<new>:user:3 c; PEXPIRE p<new>:user:1 200; DEL p<new>:user:2 p<new>:user:3
	SETBIT bits:<n> 1<n>0 1; BITOP OR both bits:<n> bits:0; PFADD visitors <new>; PFCOUNT visitors
	HSET cart:<n> item<n> <new>; HINCRBY cart:<n> count 1; HSETEX tokens PX 900 FIELDS 1 token<new> <text>
	HSET form:<new> f<new> 1 g<new> 2; HSET twin:<new> f<new> 3 g<new> 4; PEXPIRE form:<new> 400; DEL twin:<new>
	LPUSH feed:<n> <new>; LTRIM feed:<n> 0 4; RPUSH history <text>; LTRIM history -100 -1; SORT feed:<n> STORE sorted
	SADD tags tag<n>; SADD ids <n> 1<n>; SINTERSTORE common ids ids; SADD draw a<new> b<new>; SPOP draw 2
	ZADD board <new> player<new>; ZREMRANGEBYRANK board 0 -301; ZUNIONSTORE top 1 board; GEOADD places 13.<n> 52.<n> place<n>
	XADD events MAXLEN ~ 300 * n<new> <new>; XGROUP CREATE events g<new> 0; XREADGROUP GROUP g<new> c<new> COUNT 3 STREAMS events >; XGROUP DESTROY events g<new>
	ARRING ring 200 <new> <words>; ARSET sparse <new>000 <words>; ARDEL sparse <new>000
	JSON.SET profile:<n> $ '{"k<new>":{"l<new>":[1,2]},"log":[]}'; JSON.ARRAPPEND profile:<n> $.log '"<words>"'; JSON.GET profile:<n> '$..l<new>[?(@>1)]'
	JSON.MERGE catalog $ '{"item<n>":"<text>","m<new>":1}'; JSON.DEL catalog $.m<new>
	BF.ADD seen <new>; CF.ADD present <new>; CF.DEL present <new>; CMS.INCRBY counts <new> 1; TOPK.INCRBY popular item<new> 1<n>; TDIGEST.ADD delays <new>
	TS.ADD meter:<n> * <new> RETENTION 5000 ON_DUPLICATE LAST LABELS kind meter; TS.ALTER meter:<n> LABELS kind meter l<new> v<new>
	TS.CREATE raw:<new> LABELS k<new> v<new>; TS.CREATE sum:<new>; TS.CREATERULE raw:<new> sum:<new> AGGREGATION sum 10; TS.MADD raw:<new> 1 1 raw:<new> 20 2; PEXPIRE raw:<new> 300; DEL sum:<new>
	VADD looks FP32 <vector> e<n> EF 20 SETATTR '{"n":<n>,"a<new>":1}'; VADD looks FP32 <vector> new<new> EF 20; VSIM looks FP32 <vector> FILTER '.n > 9 or .b<new>'; VREM looks new<new>
	HSET doc:<new> body <words> colour c<new> price <new> spot 13.<n>,52.<n> area 'POINT(<n> <new>)' look <vector>; PEXPIRE doc:<new> 800
	HSET doc:n<n> body 'common <words>' colour c<n>,d<new> price <n> spot 13.<n>,52.<n> area 'POLYGON((0 0,0 1<n>,9 9,0 0))' look <vector>; HSET doc:bad price x<new>
	JSON.SET order:<n> $ '{"note":"common <words>","tags":["t<n>","u<new>"],"total":<new>,"look":[<n>,<new>]}'
	FT.SUGADD hints hint<new> 1 PAYLOAD <words>; FT.SUGADD hints hint<n> 1 INCR; FT.SUGGET hints hin FUZZY; FT.SUGDEL hints hint<new>
	FT.DICTADD terms term<new>; FT.DICTADD terms<new> a; FT.SPELLCHECK docs commun TERMS INCLUDE terms; FT.DICTDEL terms term<new>; FT.DICTDEL terms<new> a
	WATCH guarded:<new>; MULTI; SET guarded:<new> v PX 100; INCR counter:<n>; EXEC
	EVAL "return redis.call('incr',KEYS[1])" 1 counter:<n>; EVAL "redis.call('set',KEYS[1],cjson.encode({n<new>=1}),'px',200)" 1 scripted:<new>
	FUNCTION LOAD REPLACE "#!lua name=soak\nlocal calls={<new>} redis.register_function('touch',function(keys) calls[1]=calls[1]+1 return redis.call('incr',keys[1]) end)"; FCALL touch 1 counter:<n>
	PUBLISH news <text>; PUBLISH room:<new> hello; SPUBLISH shard hello
	RPUSH jobs <new>; ZADD due <new> task<new>; XADD work MAXLEN 100 * n <new>`

// rareWrites cost more. What they leave in archive lies unused for long enough to be compressed.
const rareWrites = `SET archive:<n> <text>; HSET archive:h<n> body <text>; JSON.SET archive:j<n> $ '{"body":"<text>"}'
	FT.CREATE ix<new> PREFIX 1 doc: SCHEMA body AS f<new> TEXT colour TAG look VECTOR FLAT 6 TYPE FLOAT32 DIM 8 DISTANCE_METRIC IP; FT.ALIASADD al<new> ix<new>; FT.AGGREGATE al<new> * LOAD 1 @colour WITHCURSOR COUNT 1; FT.DROPINDEX ix<new>
	FT.CREATE ix<new> ON JSON PREFIX 1 x<new>: SCHEMA $.p<new> TEXT; JSON.SET x<new>:1 $ '{"p<new>":"<words>"}'; FT.SYNUPDATE ix<new> g<new> a<new> b<new>; FT.ALTER ix<new> SCHEMA ADD $.q<new> TAG; FT.SEARCH ix<new> a<new>; FT.DROPINDEX ix<new> DD
	FT.CREATE ix<new> TEMPORARY 1 PREFIX 1 t<new>: SCHEMA v<new> TEXT; HSET t<new>:1 v<new> <words>; PEXPIRE t<new>:1 5000
	FT.AGGREGATE docs * LOAD 2 @price @body WITHCURSOR COUNT 2 MAXIDLE 500
	FUNCTION LOAD REPLACE "#!lua name=l<new>\nredis.register_function('f<new>',function() return <new> end)"; FCALL f<new> 0; FUNCTION DELETE l<new>
	ACL SETUSER u<new> on >p<new> ~k<new>* +get; ACL DELUSER u<new>`

const reads = `GET counter:<n>; MGET session:<new> float:<n>; BITCOUNT both; HGETALL cart:<n>; HRANDFIELD tokens
	LRANGE feed:<n> 0 -1; SMEMBERS tags; ZRANGE board -10 -1 WITHSCORES; XREVRANGE events + - COUNT 5
	SCAN 0 COUNT 20; DUMP cart:<n>; GEOSEARCH places FROMLONLAT 13.5 52.5 BYRADIUS 9 km; EVAL_RO "return <new>" 0
	JSON.GET profile:<n> $.p<new>; BF.EXISTS seen <new>; TOPK.LIST popular; TDIGEST.QUANTILE delays 0.5; VSIM looks FP32 <vector> FILTER '.z<new> == 1 or .n < 9'
	TS.MRANGE - + AGGREGATION avg 1000 FILTER kind=meter x<new>= GROUPBY kind REDUCE max; TS.QUERYINDEX k<new>=v<new>
	FT.SEARCH docs 'common|w<new>|%commun%|com*' HIGHLIGHT LIMIT 0 3; FT.SEARCH orders '@tag:{t<n>} @total:[0 <new>]'; FT.FACETS docs * FIELDS 1 colour LIMIT 3
	FT.SEARCH docs '@spot:[13.3 52.3 20 km] @area:[WITHIN $s]' PARAMS 2 s 'POLYGON((-1 -1,-1 <new>,99 99,99 -1,-1 -1))' NOCONTENT DIALECT 3
	FT.SEARCH docs '*=>[KNN 3 @look $q]' PARAMS 2 q <vector> NOCONTENT DIALECT 2; FT.HYBRID docs SEARCH common VSIM @look $q PARAMS 2 q <vector>
	FT.AGGREGATE docs * LOAD 1 @price APPLY '@price + <new>' AS a<new> GROUPBY 1 @colour REDUCE SUM 1 @a<new> AS sum SORTBY 2 @sum DESC MAX 3`

// waits take what the writes queue, or time out.
const waits = `BLPOP jobs never:<new> 0.02; BZPOPMIN due 0.02; LTRIM jobs -100 -1; ZREMRANGEBYRANK due 0 -101
	BLMOVE jobs taken LEFT LEFT 0.02; DEL taken; XREAD BLOCK 20 STREAMS work +; XREAD BLOCK 5 STREAMS never:<new> 0
	INCR counter:<n>; WAIT 1 20; WAITAOF 1 1 5`

// visits are all that a connection sends. It then leaves, in the middle of something.
const visits = `CLIENT SETNAME guest<new>; GET counter:<n>
	SUBSCRIBE news room:<new>; PSUBSCRIBE room:<new>* __keyevent*:expired; SSUBSCRIBE shard shard:<new>
	HELLO 3; CLIENT TRACKING ON; GET counter:<n>; GET session:<new>
	HELLO 3; CLIENT TRACKING ON BCAST PREFIX cart: PREFIX p<new>
	WATCH counter:<n> guarded:<new>; MULTI; GET counter:<n>
	XREAD BLOCK 0 STREAMS never:<new> nor:<new> 0 0
	BLPOP never:<new> 0
	WAIT 9 0
	MONITOR
	AUTH nobody<new> wrong; EVAL "return redis.error_reply('CODE<new> failed')" 0
	UNKNOWN<new> <text>`

// largeValues each write a value, and then after a bar read it. A string that is read so often is lent to the kernel.
const largeValues = `SET large:string <large> | GET large:string
	HSET large:hash field <large> | HGET large:hash field
	LPUSH large:list <large>; LTRIM large:list 0 0 | LINDEX large:list 0
	XADD large:stream MAXLEN 1 * field <large> | XRANGE large:stream - +`

var (
	lastUnique atomic.Int64
	blank      = regexp.MustCompile(`<[a-z]+>`)
	noise      = sync.OnceValue(func() string {
		bytes := make([]byte, 300<<10)
		_, _ = rand.NewChaCha8([32]byte{}).Read(bytes) // It never fails.
		return string(bytes)
	})
)

func lines(forms string) []string { return strings.Split(forms, "\n") }

func anyLine(forms string) string {
	all := lines(forms)
	return all[rand.IntN(len(all))]
}

// pick returns the commands of one of the forms.
func pick(forms string) [][]string { return fill(anyLine(forms), rand.IntN(stockSize)) }

// fill returns the commands of a form, with n for <n>.
func fill(form string, n int) (commands [][]string) {
	form = strings.NewReplacer("<n>", strconv.Itoa(n), "<new>", unique()).Replace(form)
	for command := range strings.SplitSeq(form, ";") {
		words, ok := resp.SplitArgs([]byte(command))
		if !ok {
			panic("unbalanced quotes in " + command)
		}
		args := make([]string, len(words))
		for i, word := range words {
			args[i] = blank.ReplaceAllStringFunc(string(word), fillBlank)
		}
		commands = append(commands, args)
	}
	return commands
}

func unique() string { return strconv.FormatInt(lastUnique.Add(1), 10) }

func fillBlank(name string) string {
	switch name {
	case "<count>":
		return unique()
	case "<words>":
		return wordOf(uint64(lastUnique.Add(1))) + " " + wordOf(uint64(lastUnique.Add(1))) + "ing"
	case "<text>":
		const vocabulary, erasSeconds = 40, 45
		era := uint64(time.Now().Unix() / erasSeconds)
		words := make([]string, 80+rand.IntN(60))
		for i := range words {
			words[i] = wordOf(era*vocabulary + rand.Uint64N(vocabulary))
		}
		return strings.Join(words, " ")
	case "<large>":
		return noise()[rand.IntN(100<<10):]
	case "<vector>":
		var blob []byte
		for range 8 {
			blob = binary.LittleEndian.AppendUint32(blob, math.Float32bits(rand.Float32()))
		}
		return string(blob)
	}
	panic("no blank named " + name)
}

// wordOf gives each number a word of its own, which looks like no other's.
func wordOf(n uint64) string { return strconv.FormatUint(n*0x9e3779b97f4a7c15, 36) }
