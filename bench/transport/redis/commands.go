package redis

import "strconv"

func appendLength(dst []byte, kind byte, length int) []byte {
	return append(strconv.AppendInt(append(dst, kind), int64(length), 10), '\r', '\n')
}

func appendWord[T string | []byte](dst []byte, prefix string, word T) []byte {
	dst = appendLength(dst, '$', len(prefix)+len(word))
	return append(append(append(dst, prefix...), word...), '\r', '\n')
}

func appendCommand(dst []byte, words ...string) []byte {
	dst = appendLength(dst, '*', len(words))
	for _, word := range words {
		dst = appendWord(dst, "", word)
	}
	return dst
}
