package workload

func init() {
	define(map[string]atom{
		"hll":     keys("p1", "p2", "p3"),
		"visitor": plain(between(0, 1<<40)),
	})
}

var hyperLogLogFamily = family{
	readBack: parseForms(`GET =anykey`),
	forms: parseForms(`
		4* PFADD hll [{member|value}]
		2* PFADD hll <visitor>
		2* PFCOUNT hll
		PFCOUNT {hll}
		2* PFMERGE hll [{hll}]
		GET hll
	`),
}
