//go:build !purego

package pattern

import "testing"

func TestWithoutAVX(t *testing.T) {
	defer func(was bool) { useAVX = was }(useAVX)
	useAVX = false
	TestCommonShapesTakeLittleMoreThanWhatVaries(t)
}
