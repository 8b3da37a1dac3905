package source

import (
	"reflect"

	"github.com/bytedance/sonic/encoder"
	"github.com/bytedance/sonic/option"
)

// JSON encodes with sonic, byte-stably. Its zero value is ready.
type JSON struct {
	// dst is a field because sonic takes its address, which would move a local to the heap.
	dst []byte
}

// Append appends a value that is known to marshal.
func (j *JSON) Append(dst []byte, value any) []byte {
	j.dst = dst
	if err := encoder.EncodeInto(&j.dst, value, encoder.SortMapKeys|encoder.NoEncoderNewline); err != nil {
		panic(err)
	}
	dst, j.dst = j.dst, nil
	return dst
}

// Compile has sonic compile its encoders for the values' types now. It would otherwise do so at
// first use, and the pause would show in a run's latency.
func Compile(values ...any) error {
	const deeperThanAnyDocument = 8
	for _, value := range values {
		if err := encoder.Pretouch(reflect.TypeOf(value), option.WithCompileRecursiveDepth(deeperThanAnyDocument)); err != nil {
			return err
		}
	}
	return nil
}
