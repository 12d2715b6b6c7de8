// Package testdumps holds dumps recorded from RedisBloom 8.8.0, with its answers for made-up keys.
package testdumps

import (
	"bytes"
	"embed"
	"fmt"
	"io/fs"
	"path"
	"testing"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

//go:embed testdata
var files embed.FS

// Names lists the dumps. They have five layers, one full non-scaling layer, and one nearly empty layer.
var Names = []string{"grown", "nonscaling", "sparse"}

// Chunk is one reply to BF.SCANDUMP.
type Chunk struct {
	Cursor int64
	Data   []byte
}

// Dump is a filter, and what RedisBloom answered for its members and for others.
type Dump struct {
	Chunks  []Chunk
	Keys    [][]byte
	Answers []bool
}

// Read returns one of the dumps.
func Read(t testing.TB, name string) (d Dump) {
	read := func(path string) []byte {
		data, err := files.ReadFile(path)
		testenv.Check(t, err)
		return data
	}
	lines := func(path string) [][]byte {
		return bytes.Split(bytes.TrimSuffix(read("testdata/"+path), []byte("\n")), []byte("\n"))
	}
	paths, _ := fs.Glob(files, "testdata/"+name+"/chunk-*") // the pattern is sound
	for i, p := range paths {
		c := Chunk{Data: read(p)}
		_, err := fmt.Sscanf(path.Base(p), fmt.Sprintf("chunk-%d-iter-%%d.bin", i), &c.Cursor)
		testenv.Check(t, err)
		d.Chunks = append(d.Chunks, c)
	}
	for _, answer := range lines(name + "/answers.txt") {
		d.Answers = append(d.Answers, string(answer) == "1")
	}
	d.Keys = append(lines("others.txt"), lines(name+"/members.txt")...)
	for len(d.Answers) < len(d.Keys) {
		d.Answers = append(d.Answers, true)
	}
	return d
}
