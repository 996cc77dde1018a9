package main

// seriesFamily needs a peer with Redis's modules. Its last rows are those that add samples or rules.
var seriesFamily = family{
	name: "time series", element: "{#+1000}000", sizes: []size{{"small", 4000, 8}, {"large", 16, 20_000}},
	load: `TS.CREATE k:{i} DUPLICATE_POLICY LAST LABELS sensor {i} floor {i/4} kind heat
		TS.ADD k:{i/$size} $new 2{any:9}.{any:10}`,
	steps: `
		TS.GET $r
		~TS.INFO $r
		TS.RANGE $r $a + COUNT 10
		TS.RANGE of all: TS.RANGE $r - +
		TS.RANGE avg: TS.RANGE $r - + AGGREGATION avg 300000
		TS.RANGE max: TS.RANGE $r - + AGGREGATION max 3000000
		TS.RANGE twa: TS.RANGE $r - + AGGREGATION twa 300000
		TS.RANGE by value: TS.RANGE $r - + FILTER_BY_VALUE 28.9 30
		TS.REVRANGE $r - + COUNT 10
		TS.NRANGE 2 $r $r $a + COUNT 10
		TS.NREVRANGE 2 $r $r - + COUNT 10
		TS.READ $r $a MAX_COUNT 10
		TS.QUERYINDEX floor={any:4} kind=heat
		TS.QUERYLABELS VALUES sensor FILTER floor={any:4}
		TS.MGET WITHLABELS FILTER floor={any:4}
		TS.MRANGE $a + COUNT 10 FILTER floor={any:4}
		TS.MRANGE GROUPBY: TS.MRANGE - + AGGREGATION avg 300000 FILTER floor={any:4} GROUPBY kind REDUCE max
		TS.MREVRANGE - + COUNT 10 FILTER sensor={any:$keys}
		~DUMP $r
		COPY $r $d REPLACE; DEL $d
		TS.ALTER $r RETENTION 0
		TS.CREATE $d LABELS kind other; DEL $d
		TS.CREATERULE: TS.CREATE $d; TS.CREATERULE $k $d AGGREGATION avg 1000; DEL $d
		TS.DELETERULE: TS.CREATE $d; TS.CREATERULE $k $d AGGREGATION avg 1000; TS.DELETERULE $k $d; DEL $d
		TS.ADD out of order: TS.ADD $r $a 2{any:9}.{any:10}
		TS.DEL $k $e $e; TS.ADD $k $e 2{any:9}.{any:10}
		TS.ADD $r * 2{any:9}.{any:10}
		TS.MADD $r,{i+1900000000000},2{any:9}*10
		TS.INCRBY $k 1 TIMESTAMP 2000000000000
		TS.DECRBY $k 1 TIMESTAMP 2000000000000`,
}

func init() { families = append(families, seriesFamily) }
