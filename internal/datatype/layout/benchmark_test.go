package layout_test

import (
	"fmt"
	"testing"

	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/internal/datatype/layout"
)

const window = 256 << 10

func benchmarkUnpack(b *testing.B, s layout.Stream, n int64) {
	_, hi, _ := s.Span(0, n)
	mem, data := make([]byte, hi), noise(1, n)
	b.SetBytes(n)
	for b.Loop() {
		s.Unpack(mem, data, 0)
	}
}

func BenchmarkUnpack(b *testing.B) {
	for _, length := range []int64{1, 2, 4, 8, 16, 24, 32, 64, 512} {
		b.Run(fmt.Sprint(length), func(b *testing.B) { benchmarkUnpack(b, strided(0, length, 2*length), window) })
	}
	b.Run("irregular", func(b *testing.B) {
		t := irregular(500_000, 8, 128)
		benchmarkUnpack(b, streamOf(t, 0), t.Size())
	})
	b.Run("records", func(b *testing.B) { benchmarkUnpack(b, streamOf(irregular(3, 4, 12), 0), window) })
}

func BenchmarkCopyCube(b *testing.B) {
	from, to := cube(66, 64, 1), cube(128, 64, 64)
	src, dst := noise(1, 66*66*66*8), make([]byte, 128*128*128*8)
	b.SetBytes(from.Size())
	for b.Loop() {
		layout.Copy(dst, streamOf(to, 0), 0, src, streamOf(from, 0), 0, from.Size())
	}
}

func BenchmarkTinyRequest(b *testing.B) {
	s, mem, data := strided(1024, 1024, 2048), make([]byte, 1<<16), make([]byte, 1024)
	for name, method := range map[string]func(){
		"Span":       func() { s.Span(4096, 1024) },
		"Contiguous": func() { s.Contiguous(4096, 1024) },
		"BytesBelow": func() { s.BytesBelow(9000) },
		"Copy":       func() { layout.Copy(mem, s, 4096, data, layout.Dense(0), 0, 1024) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				method()
			}
		})
	}
}

func BenchmarkMark(b *testing.B) {
	s, bits := strided(8, 8, 16), make([]uint64, window/8/64*2)
	b.SetBytes(window)
	for b.Loop() {
		s.Mark(bits, 3, 0, window)
	}
}

func BenchmarkIrregularSlice(b *testing.B) {
	t := irregular(500_000, 8, 128)
	s := streamOf(t, 0)
	encoded := s.AppendSlice(nil, 0, t.Size())
	b.Run("encode", func(b *testing.B) {
		for b.Loop() {
			s.AppendSlice(encoded[:0], 0, t.Size())
		}
	})
	b.Run("decode", func(b *testing.B) {
		for b.Loop() {
			if _, err := layout.Decode(encoded); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkConstruct(b *testing.B) {
	b.Run("vector", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			must(datatype.Vector(1<<26, 1, 2, datatype.Byte))
		}
	})
	b.Run("irregular", func(b *testing.B) {
		for b.Loop() {
			irregular(500_000, 8, 128)
		}
	})
}
