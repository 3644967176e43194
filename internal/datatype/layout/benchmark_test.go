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

func BenchmarkConstruct(b *testing.B) {
	b.Run("vector", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			must(datatype.Vector(1<<26, 1, 2, datatype.Byte))
		}
	})
	for _, name := range []string{"box", "ragged", "chunks", "transposed"} {
		for _, rows := range []int64{16, 1 << 16} {
			b.Run(fmt.Sprintf("%s/rows=%d", name, rows), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					shapeNamed(name).make(rows, 5, datatype.Double)
				}
			})
		}
	}
	b.Run("shuffled", func(b *testing.B) {
		order := shuffled(500_000)
		for b.Loop() {
			must(datatype.IndexedBlock(1, order, datatype.Double))
		}
	})
}

func BenchmarkSmallCopy(b *testing.B) {
	memory, file := make([]byte, 4096), make([]byte, 4096)
	for _, memoryShape := range []string{"dense", "strided", "ghosts", "shuffled", "transposed"} {
		for _, fileShape := range []string{"dense", "box", "ragged"} {
			b.Run(memoryShape+"/"+fileShape, func(b *testing.B) {
				inMemory, _ := shapeNamed(memoryShape).make(6, 5, datatype.Double)
				inFile, _ := shapeNamed(fileShape).make(6, 5, datatype.Double)
				m, f, n := streamOf(inMemory, 0), streamOf(inFile, 0), inMemory.Size()
				for b.Loop() {
					layout.Copy(file, f, n, memory, m, 0, n)
				}
			})
		}
	}
}

// BenchmarkShapes copies between memory and a file's mapping, with each call in memory that no
// cache holds yet.
func BenchmarkShapes(b *testing.B) {
	const volume, window = 32 << 20, 2 << 20
	memory, file := make([]byte, 6*volume), make([]byte, 2*volume+window)
	for _, all := range [][]byte{memory, file} {
		for i := range all {
			all[i] = byte(i)
		}
	}
	for _, memoryShape := range []string{"dense", "strided", "ghosts", "shuffled", "transposed"} {
		for _, fileShape := range []string{"dense", "box", "ragged", "chunks"} {
			for _, element := range []*datatype.Type{datatype.Float, datatype.Double, datatype.Complex128, record} {
				for _, piece := range []int64{16, 100, 512, 3000, 16384} {
					name := fmt.Sprintf("%s/%s/element=%d/piece=%d", memoryShape, fileShape, element.Size(), piece)
					run := max(piece/element.Size(), 1)
					rows := window / (run * element.Size()) &^ 15
					for _, way := range []string{"write", "read"} {
						b.Run(name+"/"+way, func(b *testing.B) {
							inMemory, _ := shapeNamed(memoryShape).make(rows, run, element)
							inFile, _ := shapeNamed(fileShape).make(rows, run, bytesOf(element.Size()))
							m, f, n := streamOf(inMemory, 0), streamOf(inFile, 0), inMemory.Size()
							b.SetBytes(n)
							for i := int64(0); b.Loop(); i++ {
								if pos := i % (volume / window) * n; way == "write" {
									layout.Copy(file, f, pos, memory, m, pos, n)
								} else {
									layout.Copy(memory, m, pos, file, f, pos, n)
								}
							}
						})
					}
				}
			}
		}
	}
}

func BenchmarkLongRuns(b *testing.B) {
	for _, volume := range []int64{256 << 10, 64 << 20} {
		memory, file := noise(1, volume+16), noise(2, 2*volume)
		for _, length := range []int64{2048, 5000, 8192, 20_000, 128 << 10} {
			b.Run(fmt.Sprintf("volume=%d/length=%d", volume, length), func(b *testing.B) {
				b.SetBytes(volume)
				for b.Loop() {
					layout.Copy(memory, layout.Dense(16), 0, file, strided(0, length, 2*length), 0, volume)
				}
			})
		}
	}
}
