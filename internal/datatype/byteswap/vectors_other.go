//go:build !amd64

package byteswap

func copyVectors(_, _ []byte, _ int) int { return 0 }
