package mem

const hugePageBytes = 2 << 20

// PreferHugePages is for an allocation that is probed at random, as a filter is. Nearly every probe of a large one misses the
// processor's cache of addresses, and a few thousand touch all of its pages, so huge ones save time and cost no memory.
func (r Ref) PreferHugePages() {
	if r.Size() >= 4*hugePageBytes {
		r.span().get().setHuge(true)
	}
}

func (s *span) setHuge(huge bool) {
	if s.huge == huge {
		return
	}
	s.huge = huge
	pages := s.start().Bytes(s.bytes())
	pages = pages[-Address(pages)%hugePageBytes:]
	adviseHuge(pages[:len(pages)&^(hugePageBytes-1)], huge)
}
