package builtin

import "slices"

// capture keeps the beginning and the end of a command's output, which is where
// its errors and its summary are.
type capture struct {
	head, tail []byte
	total      int64
}

func (c *capture) Write(p []byte) (int, error) {
	c.total += int64(len(p))
	room := min(maxOutput-len(c.head), len(p))
	c.head = append(c.head, p[:room]...)
	if c.tail = append(c.tail, p...); len(c.tail) > 2*maxOutput {
		c.tail = slices.Delete(c.tail, 0, len(c.tail)-maxOutput)
	}
	return len(p), nil
}

func (c *capture) String() string {
	if c.total <= maxOutput {
		return string(c.head)
	}
	head, tail := c.head[:runeStart(c.head, maxOutput/2)], c.last(maxOutput/2)
	omitted := c.total - int64(len(head)+len(tail))
	return withNote(string(head), "Output truncated at %d KiB: %d bytes left out here.", maxOutput>>10, omitted) + "\n" + tail
}

// last returns about the last n bytes.
func (c *capture) last(n int) string {
	return string(c.tail[runeStart(c.tail, max(0, len(c.tail)-n)):])
}
