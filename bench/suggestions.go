package main

// This family needs a peer with Redis's modules.
func init() {
	families = append(families, family{
		name: "suggestion", element: "place{#}", sizes: []size{{"small", 4000, 20}, {"large", 8, 20_000}},
		load: "FT.SUGADD k:{i/$size} $new {any:100000+1}",
		steps: `
		FT.SUGLEN $r
		~FT.SUGGET $r place{any:10}
		~FT.SUGGET FUZZY: FT.SUGGET $r plave{any:10} FUZZY
		FT.SUGADD $r $a 1 INCR
		FT.SUGDEL $k $e; FT.SUGADD $k $e 1`,
	})
}
