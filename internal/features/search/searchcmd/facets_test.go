package searchcmd_test

import "testing"

func TestFacets(t *testing.T) {
	start(t, "").replay(`
		FT.CREATE i ON JSON SCHEMA $.brand AS brand TAG $.colours[*] AS colour TAG $.prices AS price NUMERIC $.name AS name TEXT => OK
		JSON.SET a $ {"brand":"Acme","colours":["Red","red","blue"],"prices":[5,7,20],"name":"boat"} => OK
		JSON.SET b $ {"brand":"Acme","colours":["Red"],"prices":10,"name":"boats"} => OK
		JSON.SET c $ {"brand":"ACME","colours":["Red"],"prices":99.5,"name":"car"} => OK
		JSON.SET d $ {"brand":"Bolt","colours":["blue"],"prices":-1,"name":"boat"} => OK
		FT.FACETS i * FIELDS 2 brand @colour => [total_results 4 facets [brand [acme 3 bolt 1] colour [red 3 blue 2]]]
		FT.FACETS i * FIELDS 2 brand colour ORIGINALCASE LIMIT 1 => [total_results 4 facets [brand [Acme 3] colour [Red 3]]]
		FT.FACETS i boat FIELDS 1 price => [total_results 3 facets [price [-1 1 5 1 7 1 10 1 20 1]]]
		FT.FACETS i * FIELDS 1 price BUCKETS price 5 0 10 30 50 inf LIMIT 1 => [total_results 4 facets [price [[0 (10] 1 [10 (30] 2 [30 (50] 0 [50 (inf] 1]]]
		FT.FACETS i 'boat @brand:{bolt} @colour:{blue}' FIELDS 2 brand colour => [total_results 1 facets [brand [bolt 1] colour [blue 1]]]
		FT.FACETS i 'boat @brand:{acme} @colour:{blue}' FIELDS 3 brand colour price MULTISELECT => [total_results 1 facets [brand [acme 1 bolt 1] colour [red 2 blue 1] price [5 1 7 1 20 1]]]
		FT.FACETS i '@price:[0 6]|@price:[90 100]' FIELDS 1 price BUCKETS price 2 -inf 0 MULTISELECT DIALECT 2 => [total_results 2 facets [price [[-inf (0] 1]]]
		FT.FACETS i 'car|@brand:{bolt}' FIELDS 1 brand MULTISELECT DIALECT 2 => [total_results 2 facets [brand [acme 1 bolt 1]]]
		FT.FACETS i * FIELDS 1 brand BUCKETS price 2 0 1 => SEARCH_PARSE_ARGS BUCKETS takes a NUMERIC field that is among the FIELDS
		FT.FACETS i * FIELDS 1 price BUCKETS price 2 1 1 => SEARCH_PARSE_ARGS BUCKETS takes from 2 to 4096 numbers, each above the last
		FT.FACETS i * FIELDS 0 LIMIT 1 => SEARCH_PARSE_ARGS FT.FACETS needs FIELDS and at least one field
		FT.TAGVALS i colour => [blue red]
		FT.CREATE j ON JSON SCHEMA $.brand AS brand TAG SORTABLE NOINDEX => OK
		FT.TAGVALS j brand => []
		FT.TAGVALS i price => SEARCH_ATTR_BAD Not a tag field`)
}

func TestPlacesAndShapes(t *testing.T) {
	start(t, "").replay(`
		FT.CREATE i ON JSON SCHEMA $.at AS at GEO $.area AS area GEOSHAPE FLAT => OK
		JSON.SET a $ '{"at":["2.35,48.85","179.99,0"],"area":"POLYGON((0 0, 0 4, 4 4, 4 0, 0 0))"}' => OK
		JSON.SET b $ '{"at":"-0.12, 51.5","area":"POINT(1 1)"}' => OK
		JSON.SET c $ '{"at":"0,89"}' => OK
		JSON.SET d $ '{"area":"POLYGON((0 0, 2 2, 2 0, 0 2, 0 0))"}' => OK
		FT.SEARCH i * NOCONTENT => [2 a b]
		FT.SEARCH i '@at:[2.3 48.8 300 km]' NOCONTENT => [1 a]
		FT.SEARCH i '@at:[2.3 48.8 400 km]' NOCONTENT => [2 a b]
		FT.SEARCH i '@at:[-179.99 0 3 km]' NOCONTENT => [1 a]
		FT.SEARCH i '@area:[WITHIN $s]' NOCONTENT PARAMS 2 s 'POLYGON((0 0, 0 3, 3 3, 3 0, 0 0))' DIALECT 2 => [1 b]
		FT.SEARCH i '@area:[CONTAINS $s]' NOCONTENT PARAMS 2 s 'POINT(1 1)' DIALECT 2 => [1 a]
		FT.SEARCH i '@area:[INTERSECTS $s]' NOCONTENT PARAMS 2 s 'POINT(1 1)' DIALECT 2 => [2 a b]
		FT.SEARCH i '@area:[DISJOINT $s]' NOCONTENT PARAMS 2 s 'POINT(4 4)' DIALECT 2 => [1 b]`)
}

func TestExpiredFieldsAreMissing(t *testing.T) {
	n := start(t, "", "--enable-debug-command", "yes")
	n.replay(`
		DEBUG SET-ACTIVE-EXPIRE 0 => OK
		FT.CREATE i SCHEMA title TEXT INDEXMISSING body TEXT n NUMERIC => OK
		HSET b body cat n many => 2
		HPEXPIRE b 10 FIELDS 1 n => [1]
		FT.SEARCH i cat => [0]
		HSET a title 'red fox' body dog => 2
		HPEXPIRE a 10 FIELDS 1 title => [1]
		FT.SEARCH i 'fox dog' NOCONTENT => [1 a]`)
	n.millis.Add(11)
	n.replay(`
		FT.SEARCH i cat => [1 b [body cat]]
		FT.SEARCH i fox NOCONTENT => [0]
		FT.SEARCH i 'dog ismissing(@title)' DIALECT 2 => [1 a [body dog]]`)
}
