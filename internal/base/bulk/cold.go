package bulk

// ColdBytes is the size from which a copy would push more out of the cache than it is likely to gain from being there.
const ColdBytes = 16 << 10

// Store is Copy into memory that is unlikely to be in the cache, or to be read soon.
// A large copy goes past the cache, which spares the processor reading what it is about to overwrite.
func Store(dst, src []byte) {
	if len(src) < ColdBytes {
		copy(dst, src)
	} else {
		storeInSteps(dst[:len(src)], src)
	}
}

func storeInSteps(dst, src []byte) {
	if len(src) <= stepBytes {
		storeCold(dst, src)
		return
	}
	half := len(src) / 2
	storeInSteps(dst[:half], src[:half])
	storeInSteps(dst[half:], src[half:])
}
