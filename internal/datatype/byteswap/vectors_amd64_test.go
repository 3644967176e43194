package byteswap

import "testing"

func TestWithoutAVX2(t *testing.T) {
	defer func(had bool) { useAVX2 = had }(useAVX2)
	useAVX2 = false
	checkCopy(t, Copy)
}
