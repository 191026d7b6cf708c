package budget

import (
	"slices"

	"github.com/toolrack/toolrack/internal/jsontree"
	"github.com/toolrack/toolrack/internal/sendqueue"
)

// A Body is text for a client, put together from parts. Small parts are copied, so that they take one write.
// Large ones are only referred to, and must not change. The zero value is empty.
type Body struct {
	// Shared is set if the large parts belong to a cache.
	Shared *Shared

	parts [][]byte
	tail  []byte // the small parts since the last large one
}

// IsLarge reports whether a Body would refer to the text instead of copying it.
func IsLarge(text []byte) bool { return len(text) > chunkBytes }

// BodyOf returns a body of one part, which it does not copy.
func BodyOf(text []byte) Body { return Body{tail: slices.Clip(text)} }

// Add appends a part.
func (b *Body) Add(text []byte) {
	if IsLarge(text) {
		b.parts, b.tail = append(b.parts, b.tail, text), nil
	} else {
		b.tail = append(b.tail, text...)
	}
}

// AddString appends a small part. If the cache has the same text right after the last part, that part is extended
// instead, which saves a write.
func (b *Body) AddString(text string) {
	if b.Shared != nil && len(b.parts) > 0 && len(b.tail) == 0 {
		last := &b.parts[len(b.parts)-1]
		if end := len(*last) + len(text); end <= cap(*last) && string((*last)[len(*last):end]) == text {
			*last = (*last)[:end]
			return
		}
	}
	b.tail = append(b.tail, text...)
}

// AddBody appends the parts of another body.
func (b *Body) AddBody(other Body) {
	if other.Shared != nil {
		b.Shared = other.Shared
	}
	if other.parts == nil {
		b.tail = slices.Grow(b.tail, min(other.Len(), smallBytes)+len("}\n\n"))
	}
	for _, part := range other.parts {
		b.Add(part)
	}
	b.Add(other.tail)
}

// AddObject appends a JSON object. A member whose value is absent is left out.
func (b *Body) AddObject(members jsontree.Fields) {
	if !slices.ContainsFunc(members, func(m jsontree.Field) bool { return IsLarge(m.Value) }) {
		b.tail = members.Append(b.tail)
		return
	}
	separator := "{"
	for _, m := range members {
		if len(m.Value) > 0 {
			b.tail = append(jsontree.AppendString(append(b.tail, separator...), m.Key), ':')
			b.Add(m.Value)
			separator = ","
		}
	}
	b.AddString("}")
}

// CopyParts makes the body keep its own copy of each large part.
func (b *Body) CopyParts() {
	for i, part := range b.parts {
		b.parts[i] = slices.Clone(part)
	}
}

// Len returns the number of bytes.
func (b Body) Len() int {
	size := len(b.tail)
	for _, part := range b.parts {
		size += len(part)
	}
	return size
}

// HoldBody is Hold for a body. One that belongs to a cache counts as [Shared] says.
func (r *Response) HoldBody(b Body) (release func()) {
	if size := b.Len(); b.Shared == nil || size <= smallBytes {
		return r.Hold(size)
	}
	return r.holdShared(b.Shared, b.Len())
}

// WriteBody is Write for a body. Write the status first, through the outermost ResponseWriter.
func (r *Response) WriteBody(b Body) error {
	defer r.HoldBody(b)()
	if b.Shared == nil || b.Len() <= sendqueue.MaxBytes {
		return r.writeParts(b)
	}
	defer sendqueue.Lift(r.connection)()
	if err := r.writeParts(b); err != nil || b.parts == nil || len(b.tail) == 0 {
		return err
	}
	return r.FlushError() // or the small last part would wait for the queue to be back within its limit
}

func (r *Response) writeParts(b Body) error {
	p := pace{chunkBytes: chunkBytes}
	if b.Shared != nil {
		p = sharedPace
	}
	for _, part := range b.parts {
		if _, err := r.writeChunks(part, p); err != nil {
			return err
		}
	}
	_, err := r.writeChunks(b.tail, p)
	return err
}
