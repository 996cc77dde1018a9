package workload

func init() {
	offset := func(s *source) string { return between(0, oneOf(s, 20, 200, 8*s.longest))(s) }
	badOffset := among("-1", "4294967296", "9223372036854775807", "1.0", "#-1", "#4294967296", "#")
	define(map[string]atom{
		"bitmap":      keys("b1", "b2", "b3"),
		"bit":         plain(rarely(30, among("2", "-1"), among("0", "1", "1"))),
		"bitoffset":   delicate(rarely(30, badOffset, offset)),
		"bitindex":    plain(rarely(3, offset, rarely(4, func(s *source) string { return "-" + offset(s) }, index))),
		"fieldoffset": delicate(rarely(40, badOffset, rarely(3, among("#0", "#1", "#2", "#17"), offset))),
		"fieldtype": delicate(rarely(40, among("u64", "i65", "i0", "u", "8", "I8", "U8"),
			among("u1", "i1", "u4", "i5", "u8", "i8", "u16", "i31", "u32", "i33", "u63", "i63", "i64"))),
	})
}

var bitmapFamily = family{
	readBack: parseForms(`GET =anykey`),
	forms: parseForms(`
		5* SETBIT bitmap bitoffset bit
		SET bitmap value
		GET bitmap
		2* GETBIT bitmap (bitoffset|bitoffset|small)
		BITCOUNT bitmap
		2* BITCOUNT bitmap bitindex bitindex [BYTE|BIT|BIT]
		BITPOS bitmap bit [bitindex]
		2* BITPOS bitmap bit bitindex bitindex [BYTE|BIT|BIT]
		3* BITOP (AND|OR|XOR|NOT|DIFF|DIFF1|ANDOR|ONE) bitmap {bitmap}
		4* BITFIELD bitmap {GET fieldtype fieldoffset|[OVERFLOW (WRAP|SAT|FAIL)] (SET|INCRBY) fieldtype fieldoffset int}
		BITFIELD_RO bitmap {GET fieldtype fieldoffset} [OVERFLOW SAT|SET fieldtype fieldoffset int]
	`),
}
