package api

import (
	"bytes"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/pgzip"
)

// minParallelBytes is the size from which compressing on every core is worth its extra buffers.
const minParallelBytes = 4 << 20

// compress favours speed, as a client is waiting. With a valid level and a Buffer, nothing here can fail.
func compress(body []byte) []byte {
	var out bytes.Buffer
	var w io.WriteCloser
	if len(body) < minParallelBytes {
		w, _ = gzip.NewWriterLevel(&out, gzip.BestSpeed)
	} else {
		w, _ = pgzip.NewWriterLevel(&out, gzip.BestSpeed)
	}
	_, _ = w.Write(body)
	_ = w.Close()
	return bytes.Clone(out.Bytes())
}
