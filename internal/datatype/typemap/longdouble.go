package typemap

import (
	"encoding/binary"
	"errors"
	"math"
	"math/big"
	"math/bits"
	"runtime"
)

// An IEEE quad is a sign, 15 bits of exponent and 112 of fraction, 48 of them in its high word.
// An x87 number has the same sign and exponent, then an explicit integer bit and 63 of fraction.
const (
	exponentMask = 0x7fff
	exponentBias = 16383
	highFraction = 1<<48 - 1
	integerBit   = 1 << 63
	droppedBits  = 112 - 63
)

var errLongDoubleRange = errors.New("the value is too large for a long double")

// nativeLongDouble returns the size and codec of C's long double on this system.
func nativeLongDouble() (int64, *codec) {
	switch {
	case runtime.GOARCH == "amd64":
		return 16, &codec{size: 16, encode: x87ToQuad, decode: quadToX87}
	case runtime.GOOS == "darwin":
		return 8, &codec{size: 16, encode: doubleToQuad, decode: quadToDouble}
	}
	return 16, swapped(16)
}

func x87ToQuad(file, mem []byte) error {
	for ; len(mem) > 0; file, mem = file[16:], mem[16:] {
		significand, top := binary.LittleEndian.Uint64(mem), uint64(binary.LittleEndian.Uint16(mem[8:]))
		if top&exponentMask == 0 && significand >= integerBit {
			top++ // a pseudo-denormal has the value of the least normal exponent
		}
		binary.BigEndian.PutUint64(file, top<<48|significand<<1>>16)
		binary.BigEndian.PutUint64(file[8:], significand<<droppedBits)
	}
	return nil
}

// quadToX87 rounds to nearest, ties to even.
func quadToX87(mem, file []byte) error {
	for ; len(mem) > 0; file, mem = file[16:], mem[16:] {
		high, low := binary.BigEndian.Uint64(file), binary.BigEndian.Uint64(file[8:])
		top, fraction, dropped := high>>48, high&highFraction<<15|low>>droppedBits, low&(1<<droppedBits-1)
		switch {
		case top&exponentMask == exponentMask:
			if fraction == 0 && dropped != 0 {
				fraction = integerBit >> 1 // stay a NaN
			}
		case dropped+fraction&1 > 1<<(droppedBits-1):
			fraction++
			if top += fraction >> 63; top&exponentMask == exponentMask {
				return errLongDoubleRange
			}
		}
		if top&exponentMask != 0 {
			fraction |= integerBit
		}
		binary.LittleEndian.PutUint64(mem, fraction)
		binary.LittleEndian.PutUint64(mem[8:], top)
	}
	return nil
}

func doubleToQuad(file, mem []byte) error {
	for ; len(mem) > 0; file, mem = file[16:], mem[8:] {
		word := binary.LittleEndian.Uint64(mem)
		exponent, fraction := word>>52&0x7ff, word<<12
		switch {
		case exponent == 0x7ff:
			exponent = exponentMask
		case exponent != 0:
			exponent += exponentBias - 1023
		case fraction != 0:
			zeros := bits.LeadingZeros64(fraction)
			exponent, fraction = uint64(exponentBias-1023-zeros), fraction<<(zeros+1)
		}
		binary.BigEndian.PutUint64(file, word&integerBit|exponent<<48|fraction>>16)
		binary.BigEndian.PutUint64(file[8:], fraction<<48)
	}
	return nil
}

func quadToDouble(mem, file []byte) error {
	for ; len(mem) > 0; file, mem = file[16:], mem[8:] {
		high := binary.BigEndian.Uint64(file)
		exponent, significand := int(high>>48&exponentMask), new(big.Int).SetBytes(file[2:16])
		var value float64
		switch {
		case exponent == exponentMask && significand.Sign() == 0:
			value = math.Inf(1)
		case exponent == exponentMask:
			value = math.NaN()
		case exponent != 0:
			exact := new(big.Float).SetInt(significand.SetBit(significand, 112, 1))
			if value, _ = exact.SetMantExp(exact, exponent-exponentBias-112).Float64(); math.IsInf(value, 0) {
				return errLongDoubleRange
			}
		}
		binary.LittleEndian.PutUint64(mem, high&integerBit|math.Float64bits(value))
	}
	return nil
}
