package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// writeNewFile fails with fs.ErrExist if the name is taken, and leaves no file if the writing fails.
func writeNewFile(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	if err := cmp.Or(write(file), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// writeNumbered writes under the first free name of page.html, page-2.html and so on, starting at
// a number, and returns the path that it took.
func writeNumbered(path string, number int, write func(io.Writer) error) (string, error) {
	extension := filepath.Ext(path)
	for ; ; number++ {
		numbered := path
		if number > 1 {
			numbered = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(path, extension), number, extension)
		}
		if err := writeNewFile(numbered, write); !errors.Is(err, fs.ErrExist) {
			return numbered, err
		}
	}
}

// writeNamedFile writes to the path that a flag names. It may exist only if it has nothing to lose,
// as with a pipe, a device or the empty file that mktemp(1) makes.
func writeNamedFile(flag, path string, write func(io.Writer) error) error {
	info, err := os.Stat(path)
	if err != nil {
		return writeNewFile(path, write)
	}
	if info.Mode().IsRegular() && info.Size() > 0 {
		return fmt.Errorf("--%s: %s exists, and tickstorm never replaces a file; remove it, or name another", flag, path)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return fmt.Errorf("--%s: %w", flag, err)
	}
	return cmp.Or(write(file), file.Close())
}

func isSameFile(path, other string) bool {
	one, oneErr := os.Stat(path)
	two, twoErr := os.Stat(other)
	return oneErr == nil && twoErr == nil && os.SameFile(one, two)
}
