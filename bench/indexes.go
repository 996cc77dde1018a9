package main

// This family needs a peer with Redis's modules. Its one index has a document for each key.
// The other index covers no keys, and takes the changes of definitions.
func init() {
	literals["@nearest"] = "*=>[KNN 10 @v $v]"
	const document = "title w{any:$size} body w{any:$size}-w{any:$size}-common city c{any:$size} price {any:1000} place {float:2},{float:2} v {vector:32}"
	families = append(families, family{
		name: "search", sizes: []size{{"small", 104, 10}, {"large", 20_000, 200}},
		setUp: `FT.CREATE i PREFIX 1 k: SCHEMA title TEXT body TEXT city TAG price NUMERIC SORTABLE place GEO v VECTOR FLAT 6 TYPE FLOAT32 DIM 32 DISTANCE_METRIC L2
		FT.CREATE other PREFIX 1 other: SCHEMA title TEXT
		FT.SYNUPDATE other group quick fast rapid
		FT.DICTADD words {text:8}*$size`,
		load: "HSET k:{i} " + document,
		steps: `
		~FT.SEARCH i w{any:$size}
		~FT.SEARCH two words: FT.SEARCH i w{any:$size}|w{any:$size} NOCONTENT
		~FT.SEARCH prefix: FT.SEARCH i w{any:9+1}* NOCONTENT
		~FT.SEARCH tag: FT.SEARCH i @@city:{c{any:$size}} NOCONTENT
		~FT.SEARCH sorted: FT.SEARCH i common SORTBY price RETURN 1 price
		~FT.SEARCH highlighted: FT.SEARCH i w{any:$size} RETURN 1 body HIGHLIGHT
		~FT.SEARCH nearest: FT.SEARCH i @nearest PARAMS 2 v {vector:32} NOCONTENT DIALECT 2
		~FT.AGGREGATE i * GROUPBY 1 @@city REDUCE AVG 1 @@price AS mean
		~FT.AGGREGATE rows: FT.AGGREGATE i w{any:$size} LOAD 1 title LIMIT 0 10
		~FT.HYBRID i SEARCH w{any:$size} VSIM @@v $v PARAMS 2 v {vector:32}
		FT.FACETS i w{any:$size} FIELDS 1 city
		~FT.PROFILE i SEARCH QUERY w{any:$size} NOCONTENT
		FT.EXPLAIN i w{any:$size}|w{any:$size}
		FT.EXPLAINCLI i w{any:$size}|w{any:$size}
		~FT.SPELLCHECK i v{any:$size}
		FT.TAGVALS i city
		~FT.INFO i
		FT._LIST
		FT.GET i $r
		FT.MGET i $r*5
		~FT.CONFIG GET TIMEOUT
		FT.SYNDUMP other
		FT.DICTDUMP words
		FT.DICTADD words new$conn; FT.DICTDEL words new$conn
		FT.DICTDEL words old$conn; FT.DICTADD words old$conn
		FT.ALIASADD a$conn i; FT.ALIASDEL a$conn
		FT.ALIASUPDATE b$conn i
		FT.ALIASDEL: FT.ALIASUPDATE b$conn i; FT.ALIASDEL b$conn
		FT.SYNUPDATE other group SKIPINITIALSCAN quick fast
		FT.CREATE n$conn PREFIX 1 none SKIPINITIALSCAN SCHEMA title TEXT; FT.DROPINDEX n$conn
		FT.ALTER: FT.CREATE n$conn PREFIX 1 none SKIPINITIALSCAN SCHEMA title TEXT; FT.ALTER n$conn SKIPINITIALSCAN SCHEMA ADD city TAG; FT.DROPINDEX n$conn
		FT.DROPINDEX: FT.CREATE n$conn PREFIX 1 none SKIPINITIALSCAN SCHEMA price NUMERIC; FT.DROPINDEX n$conn DD
		HSET $k ` + document + `
		~HSET and search: HSET $k price {any:1000}; FT.SEARCH i w{any:$size} NOCONTENT
		FT.ADD i $k 1 REPLACE FIELDS ` + document + `
		FT.DEL i $k; HSET $k ` + document,
	})
}
