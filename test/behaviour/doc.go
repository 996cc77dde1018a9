// Package behaviour tests what involves several clients, time or limits, which
// the differential test cannot: blocking, pushes, expiry and eviction.
package behaviour
