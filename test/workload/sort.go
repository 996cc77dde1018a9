package workload

func init() {
	define(map[string]atom{
		// Only these keep an order of their own, for SORT to leave alone.
		"sequence":   privateKeys("seq"),
		"sortable":   keys("l1", "set1", "z1"),
		"weightkey":  privateKeys("w0", "w1", "w2", "w3"),
		"weighthash": privateKeys("wh0", "wh1", "wh2", "wh3"),
		"lookup":     fixed(among("w*", "w*", "wh*->f", "wh*->g", "wh*->", "wh*", "none*")),
	})
}

const sortOptions = limit + " [ASC|DESC] [{GET (lookup|#|'w1')}]"

// With both BY and ALPHA, elements of equal weight come in no set order.
var sortFamily = family{
	readBack: parseForms(`SORT_RO =anykey ALPHA`),
	forms: parseForms(`
		2* (RPUSH 'l1'|SADD 'set1') ({small}|{float}|<member>)
		ZADD 'z1' {small small}
		(RPUSH sequence {small}|ZADD sequence {float small})
		SET weightkey (small|float)
		HSET weighthash ('f'|'g') (small|float)
		DEL sortable
		4* (SORT|SORT_RO) sortable (ALPHA|BY lookup|ASC) ` + sortOptions + `
		2* (SORT|SORT|SORT_RO) sortable [ALPHA] ` + sortOptions + ` STORE list
		2* (SORT|SORT_RO) sequence BY 'nosort' ` + sortOptions + `
		unordered: SORT sortable BY lookup ALPHA [DESC]
		unordered: SORT sortable BY 'nosort'
	`),
}
