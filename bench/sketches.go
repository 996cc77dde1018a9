package main

// sketchFamilies need a peer with Redis's modules.
var sketchFamilies = []family{{
	name: "bloom", element: "user:{#}", sizes: []size{{"small", 4000, 50}, {"large", 8, 50_000}},
	load: "BF.INSERT k:{i/$size} CAPACITY $size ITEMS $new",
	steps: `
		BF.EXISTS $r $a
		BF.MEXISTS $r $a*10
		BF.ADD $r $a
		BF.MADD $r $a*10
		BF.INSERT $r NOCREATE ITEMS $a*10
		BF.CARD $r
		BF.INFO $r
		BF.DEBUG $r
		BF.SCANDUMP $r 1
		BF.RESERVE $d 0.01 $size; DEL $d
		BF.LOADCHUNK $r 9 {text:8}`,
}, {
	name: "cuckoo", element: "user:{#}", sizes: []size{{"small", 4000, 50}, {"large", 8, 50_000}},
	load: "CF.INSERT k:{i/$size} CAPACITY {one:1+$size}0 ITEMS $new",
	steps: `
		CF.EXISTS $r $a
		CF.MEXISTS $r $a*10
		CF.COUNT $r $a
		CF.ADDNX $r $a
		CF.INSERTNX $r ITEMS $a*10
		CF.INFO $r
		CF.DEBUG $r
		CF.SCANDUMP $r 1
		CF.ADD $k $e; CF.DEL $k $e
		CF.INSERT $k ITEMS $e; CF.DEL $k $e
		CF.DEL $k $e; CF.ADD $k $e
		CF.COMPACT $r
		CF.RESERVE $d $size; DEL $d
		CF.LOADCHUNK $r 9 {text:8}`,
}, {
	name: "count-min", element: "page:{#}", sizes: []size{{"small", 4000, 50}, {"large", 8, 50_000}},
	load: `CMS.INITBYDIM k:{i} $size 5
		CMS.INCRBY k:{i/$size} $new 1`,
	steps: `
		CMS.QUERY $r $a
		CMS.INFO $r
		CMS.MERGE $k 1 $r
		CMS.INCRBY $r $a 1
		CMS.INCRBY of 10: CMS.INCRBY $r $a,1*10
		CMS.INITBYDIM $d $size 5; DEL $d
		CMS.INITBYPROB $d 0.01 0.01; DEL $d`,
}, {
	name: "top-k", element: "page:{#}", sizes: []size{{"small", 4000, 10}, {"large", 8, 1000}},
	load: `TOPK.RESERVE k:{i} $size {one:1+$size}0 5 0.9
		TOPK.ADD k:{i/$size} $new`,
	steps: `
		TOPK.QUERY $r $a
		TOPK.COUNT $r $a
		TOPK.LIST $r WITHCOUNT
		TOPK.INFO $r
		~TOPK.ADD $r $a
		~TOPK.INCRBY $r $a 5
		~TOPK.ADD of new items: TOPK.ADD $r $fresh
		TOPK.RESERVE $d $size; DEL $d`,
}, {
	name: "t-digest", element: "{#}.{any:1000}1", sizes: []size{{"small", 4000, 20}, {"large", 16, 10_000}},
	load: `TDIGEST.CREATE k:{i}
		TDIGEST.ADD k:{i/$size} $new`,
	steps: `
		TDIGEST.MIN $r
		TDIGEST.MAX $r
		TDIGEST.QUANTILE $r 0.5 0.99
		TDIGEST.CDF $r $a
		TDIGEST.RANK $r $a
		TDIGEST.REVRANK $r $a
		TDIGEST.BYRANK $r $n
		TDIGEST.BYREVRANK $r $n
		TDIGEST.TRIMMED_MEAN $r 0.1 0.9
		TDIGEST.INFO $r
		TDIGEST.MERGE $d 2 $r $r OVERRIDE; DEL $d
		TDIGEST.CREATE $d; DEL $d
		TDIGEST.RESET: TDIGEST.CREATE $d; TDIGEST.RESET $d; DEL $d
		TDIGEST.ADD $r $a
		~TDIGEST.ADD and read: TDIGEST.ADD $k $a; TDIGEST.QUANTILE $k 0.99`,
}}

func init() { families = append(families, sketchFamilies...) }
