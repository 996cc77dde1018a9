package main

import (
	"crypto/sha1"
	"embed"
	"fmt"
	"io/fs"
	"path"
	"strings"
)

// scriptFiles each stress one part of Lua, and call no command.
//
//go:embed scripts/*.lua
var scriptFiles embed.FS

// scriptNames also makes a literal of each script.
var scriptNames = func() (names []string) {
	files, _ := fs.Glob(scriptFiles, "scripts/*.lua") // Only a bad pattern is an error.
	for _, file := range files {
		source, _ := scriptFiles.ReadFile(file)
		name := strings.TrimSuffix(path.Base(file), ".lua")
		literals["@lua-"+name], literals["@lua-"+name+"-sha"] = string(source), fmt.Sprintf("%x", sha1.Sum(source))
		names = append(names, name)
	}
	return names
}()

func scriptScene() (sc scene) {
	for _, name := range scriptNames {
		sc.fills = append(sc.fills, fill{1, "SCRIPT LOAD @lua-" + name})
		sc.rows = append(sc.rows, row{kind: "scripts", name: name, shape: shape{conns: 16, depth: 4}, step: "EVALSHA @lua-" + name + "-sha 0"})
	}
	return sc
}

func scripts(b *bench) (string, error) {
	results, err := b.play(scriptScene())
	return b.resultTable("Scripts per CPU second", results).String(), err
}
