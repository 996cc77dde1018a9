package workload

import "strconv"

func init() {
	degrees := func(centre, spread float64) picker {
		return func(s *source) string { return strconv.FormatFloat(centre+spread*(2*s.Float64()-1), 'f', 7, 64) }
	}
	longitude := rarely(4, degrees(0, 180), degrees(13, 2))
	latitude := rarely(4, degrees(0, 85), degrees(38, 2))
	define(map[string]atom{
		"geo": keys("g1", "g2"),
		// No two of these are equally far from anywhere, so searches have one right order.
		"places":   privateKeys("places"),
		"lon":      delicate(longitude),
		"lat":      delicate(latitude),
		"anylon":   plain(rarely(4, among("180", "-180", "0", "179.9999", "-179.9999", "180.0001", "13"), longitude)),
		"anylat":   plain(rarely(4, among("85.05112878", "-85.05112878", "0", "85", "-84", "85.06", "38"), latitude)),
		"distance": delicate(among("0", "1", "50", "150.5", "300", "2000", "9000", "30000", "200000", "1e6", "5e7", "-1")),
	})
}

const (
	unit      = "(M|KM|KM|FT|MI)"
	geoShape  = "(BYRADIUS distance|BYBOX distance distance) " + unit
	geoExtras = " [WITHCOORD] [WITHDIST] [WITHHASH]"
	geoOrder  = "(ASC|DESC|COUNT count|COUNT count (ASC|DESC))"

	// Stored distances may differ in their last bits, so no other command gets to see them.
	takeDistances = " ; rounded: ZRANGE 'distances' 0 -1 WITHSCORES ; DEL 'distances'"

	anySearch = "((GEORADIUS|GEORADIUS_RO) geo anylon anylat distance " + unit +
		"|(GEORADIUSBYMEMBER|GEORADIUSBYMEMBER_RO) geo member distance " + unit +
		"|GEOSEARCH geo (FROMMEMBER member|FROMLONLAT anylon anylat) " + geoShape + ")"
	placesSearch = "((GEORADIUS|GEORADIUS_RO) places lon lat distance " + unit +
		"|(GEORADIUSBYMEMBER|GEORADIUSBYMEMBER_RO) places member distance " + unit +
		"|GEOSEARCH places (FROMMEMBER member|FROMLONLAT lon lat) " + geoShape + ")"
)

var geoFamily = family{
	readBack: parseForms(`unordered: GEOSEARCH =anykey FROMLONLAT 0 0 BYRADIUS 30000 KM WITHHASH`),
	forms: parseForms(`
		3* GEOADD geo [NX|XX] [CH] {anylon anylat member}
		2* GEOADD places {lon lat member}
		GEOADD (geo|places) <lon lat member>
		2* (GEOPOS|GEOHASH) (geo|places) [{member}]
		2* GEODIST (geo|places) member member [` + unit + `]
		4* unordered: ` + anySearch + geoExtras + `
		4* ! ` + placesSearch + ` ` + geoOrder + geoExtras + `
		shape: ` + anySearch + ` (COUNT count ANY|ANY) [ASC|DESC]` + geoExtras + `
		! ` + placesSearch + ` [` + geoOrder + `] STORE geo [WITHDIST]
		! ` + placesSearch + ` [` + geoOrder + `] STOREDIST 'distances' [WITHDIST]` + takeDistances + `
		2* GEOSEARCHSTORE geo places (FROMMEMBER member|FROMLONLAT lon lat) ` + geoShape + ` [` + geoOrder + `]
		! GEOSEARCHSTORE 'distances' places (FROMMEMBER member|FROMLONLAT lon lat) ` + geoShape + ` [` + geoOrder + `] STOREDIST` + takeDistances + `
		unordered: GEOSEARCH geo [FROMMEMBER member] [FROMLONLAT lon lat] [BYRADIUS distance KM] [BYBOX distance distance KM]
	`),
}
