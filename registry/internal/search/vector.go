package search

import (
	"encoding/binary"
	"math"
)

// Vector is what a model makes of a text. Only its direction matters, so a byte for each dimension is precise enough.
type Vector struct {
	parts []byte  // each is an int8
	scale float32 // brings it to a length of 1
}

// Unreadable stands for a text that the model refuses. Such a tool is ranked by words, and not tried again.
var Unreadable = &Vector{}

// NewVector rounds a model's answer.
func NewVector(values []float32) *Vector {
	var largest float64
	for _, value := range values {
		largest = max(largest, math.Abs(float64(value)))
	}
	parts := make([]byte, len(values))
	for i := 0; i < len(values) && largest > 0; i++ {
		parts[i] = byte(int8(math.Round(float64(values[i]) / largest * math.MaxInt8)))
	}
	return VectorFromBytes(parts)
}

// VectorFromBytes is the inverse of [Vector.Bytes]. It keeps the slice.
func VectorFromBytes(parts []byte) *Vector {
	return &Vector{parts, float32(1 / math.Sqrt(max(1, float64(dot(parts, parts)))))}
}

// Bytes has one byte for each dimension. Do not modify it.
func (v *Vector) Bytes() []byte { return v.parts }

func dot(a, b []byte) (sum int64) {
	for i := range a {
		sum += int64(int8(a[i])) * int64(int8(b[i]))
	}
	return sum
}

// A packedVector is a query's vector, laid out so that one multiplication covers two dimensions. That halves the time
// of a search, most of which goes into dot products.
//
// With 32 bits for each number, (a + b<<32) * (y + x<<32) has a*x + b*y in its upper half. Both halves have room for
// the sum over 65,000 dimensions.
type packedVector struct {
	*Vector
	blocks [][4]int64 // one for each eight dimensions
	excess int64      // what it adds to a dot product that the other vector's parts are read as unsigned, 128 higher
}

func (v *Vector) pack() packedVector {
	p := packedVector{Vector: v, blocks: make([][4]int64, len(v.parts)/8)}
	for i := range p.blocks {
		for j := range 4 {
			x, y := int64(int8(v.parts[8*i+j])), int64(int8(v.parts[8*i+j+4]))
			p.blocks[i][j] = y + x<<32
			p.excess += 128 * (x + y)
		}
	}
	return p
}

// similarity is the cosine of the angle between two vectors of one length.
func (p *packedVector) similarity(other *Vector) float32 {
	const signs, pair = 0x8080808080808080, 0xff_000000ff
	sum := int64(1) << 31 // so that a negative lower half borrows nothing from the upper
	for i := range p.blocks {
		block, eight := &p.blocks[i], int64(binary.LittleEndian.Uint64(other.parts[8*i:8*i+8])^signs)
		sum += (eight&pair)*block[0] + (eight>>8&pair)*block[1] + (eight>>16&pair)*block[2] + (eight>>24&pair)*block[3]
	}
	rest := 8 * len(p.blocks)
	return float32(sum>>32-p.excess+dot(p.parts[rest:], other.parts[rest:])) * p.scale * other.scale
}
