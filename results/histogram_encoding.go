package results

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"
)

var errDamagedHistogram = errors.New("a histogram is damaged")

// AppendBinary appends the histogram as varints: the number of buckets, Min, Max and OutOfRange;
// then each bucket's count, doubled. An odd count is followed by a new step from the previous
// Upper; otherwise the last step repeats, so that a run of neighbouring buckets takes about a byte each.
// An empty histogram appends nothing.
func (h Histogram) AppendBinary(dst []byte) ([]byte, error) {
	if len(h.Buckets) == 0 {
		return dst, nil
	}
	dst = binary.AppendUvarint(dst, uint64(len(h.Buckets)))
	dst = binary.AppendVarint(dst, h.Min)
	dst = binary.AppendVarint(dst, h.Max)
	dst = binary.AppendUvarint(dst, uint64(h.OutOfRange))
	var upper, step int64
	for _, bucket := range h.Buckets {
		if bucket.Upper-upper == step {
			dst = binary.AppendUvarint(dst, uint64(bucket.Count)<<1)
		} else {
			step = bucket.Upper - upper
			dst = binary.AppendUvarint(dst, uint64(bucket.Count)<<1|1)
			dst = binary.AppendUvarint(dst, uint64(step))
		}
		upper = bucket.Upper
	}
	return dst, nil
}

// MarshalBinary is AppendBinary into a new slice.
func (h Histogram) MarshalBinary() ([]byte, error) {
	return h.AppendBinary(make([]byte, 0, 2*len(h.Buckets)))
}

// UnmarshalBinary reads exactly one histogram. It keeps no reference to data.
func (h *Histogram) UnmarshalBinary(data []byte) error {
	if len(data) == 0 {
		*h = Histogram{}
		return nil
	}
	in := varints{data: data}
	length := in.unsigned()
	read := Histogram{Min: in.signed(), Max: in.signed(), OutOfRange: int64(in.unsigned())}
	if length == 0 || length > uint64(len(data)) || read.Min > read.Max || read.OutOfRange < 0 {
		return errDamagedHistogram
	}
	read.Buckets = make([]Bucket, length)
	var upper, step, total uint64
	for i := range read.Buckets {
		token := in.unsigned()
		if token&1 == 1 {
			step = in.unsigned()
		}
		count := token >> 1
		if count == 0 || count > math.MaxInt64-total || step > math.MaxInt64-upper || step == 0 && i > 0 {
			return errDamagedHistogram
		}
		upper, total = upper+step, total+count
		read.Buckets[i] = Bucket{Upper: int64(upper), Count: int64(count)}
	}
	if in.failed || in.at < len(data) {
		return errDamagedHistogram
	}
	*h = read
	return nil
}

// MarshalText is the binary form in base64, which is how a histogram appears in JSON.
func (h Histogram) MarshalText() ([]byte, error) {
	data, err := h.MarshalBinary()
	return base64.StdEncoding.AppendEncode(nil, data), err
}

// UnmarshalText reads what MarshalText wrote.
func (h *Histogram) UnmarshalText(text []byte) error {
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return errDamagedHistogram
	}
	return h.UnmarshalBinary(data)
}

// varints reads zeros once it has failed, so that one check at the end is enough.
type varints struct {
	data   []byte
	at     int
	failed bool
}

func (v *varints) unsigned() uint64 {
	value, size := binary.Uvarint(v.data[v.at:])
	if size <= 0 {
		v.at, v.failed = len(v.data), true
		return 0
	}
	v.at += size
	return value
}

func (v *varints) signed() int64 {
	zigzag := v.unsigned()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}
