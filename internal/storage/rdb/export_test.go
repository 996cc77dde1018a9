package rdb

const (
	CachedElements = cachedElements
	BurstLen       = burstLen
	MaxBurstBytes  = maxBurstBytes
)

// MarkRead is for a value that a test decodes without loading it.
func (v *Value) MarkRead() { v.unread = false }

// AppendKey opens a key of a file.
func AppendKey(dst []byte, enc Encoding, key []byte, expireAt int64) []byte {
	dst, at := appendKey(dst, key, expireAt)
	dst[at] = byte(enc)
	return dst
}
