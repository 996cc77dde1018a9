package searchcmd_test

import (
	"strings"
	"testing"
)

// For "red" the text ranks a before b. The query's vector is at squared distances 9, 1, 0 and 4 from a, b, c and d.
const hybridData = `
	FT.CREATE i SCHEMA t TEXT g TAG n NUMERIC v VECTOR HNSW 6 TYPE FLOAT32 DIM 1 DISTANCE_METRIC L2 => OK
	HSET a t red g x n 1 v <3> => 4
	HSET b t 'red shoes' g x n 2 v <1> => 4
	HSET c t blue g y n 3 v <0> => 4
	HSET d t green g y n 4 v <2> => 4
	HSET e t 'no vector' g z n 5 => 3`

// In these, H stands for the start of the command and P for its parameters.
const hybridReads = `
	H NOSORT P => [total_results 4 results [[__key b __score 0.0322580645161] [__key a __score 0.032018442623] [__key c __score 0.016393442623] [__key d __score 0.015873015873]] warnings []
	H KNN 2 K 1 COMBINE RRF 2 CONSTANT 0 P => [total_results 3 results [[__key a __score 1] [__key c __score 1] [__key b __score 0.5]] warnings []
	H COMBINE RRF 6 CONSTANT 1 WINDOW 1 YIELD_SCORE_AS s P => [total_results 2 results [[__key a s 0.5] [__key c s 0.5]] warnings []
	H RANGE 2 RADIUS 4 FILTER @g:{y} YIELD_SCORE_AS near COMBINE LINEAR 4 ALPHA 0 BETA 2 LIMIT 0 2 P => [total_results 4 results [[__key c near 1 __score 2] [__key d near 0.2 __score 0.4]] warnings []
	H KNN 4 K 1 EF_RUNTIME 9 FILTER 3 @n:[4,5] POLICY ADHOC P => SEARCH_ADHOC_EF_RUNTIME_IRRELEVANT ´EF_RUNTIME´ is irrelevant for the selected policy (Error parsing vector similarity parameters)
	H SORTBY 2 @n DESC APPLY @n*2 AS m LOAD 2 @n @__key LIMIT 1 2 P => [total_results 4 results [[__key c n 3 m 6] [__key b n 2 m 4]] warnings []
	H KNN 2 K 2 LOAD 1 @g GROUPBY 1 @g REDUCE COUNT 0 AS count SORTBY 2 @g ASC P => [total_results 2 results [[g x count 2] [g y count 1]] warnings []
	H LOAD 1 @n FILTER @n>3 P => [total_results 1 results [[n 4]] warnings []
	H LIMIT 0 0 P => [total_results 4 results [] warnings []
	FT.HYBRID i SEARCH vector SCORER DISMAX YIELD_SCORE_AS s VSIM @v $q FILTER @g:{z} LOAD * P => [total_results 1 results [[s 1 t no vector g z n 5]] warnings []`

const hybridErrors = `
	FT.HYBRID i red VSIM @v $q P => SEARCH_SYNTAX Invalid subqueries count: expected an unsigned integer
	FT.HYBRID i SEARCH red P => SEARCH_ARG_UNRECOGNIZED Unknown argument ´PARAMS´ in SEARCH
	FT.HYBRID i SEARCH red VSIM @t $q P => SEARCH_SYNTAX Expected a VECTOR field ´t´
	FT.HYBRID i SEARCH '*=>[KNN 1 @v $q]' VSIM @v $q P => SEARCH_VECTOR_NOT_ALLOWED Vector expressions are not allowed in FT.HYBRID SEARCH
	H => SEARCH_PARAM_NOT_FOUND Parameter not found ´q´
	H KNN 3 K 1 P => SEARCH_SYNTAX Invalid argument count: 3 (must be a positive even number for key/value pairs)
	H KNN 4 K 1 K 2 P => SEARCH_PARAM_DUP Duplicate K argument
	H RANGE 2 EPSILON 1 P => SEARCH_PARSE_ARGS Missing required argument RADIUS
	H COMBINE LINEAR 2 ALPHA 1 P => SEARCH_SYNTAX Missing value for BETA
	H LIMIT 0 1 LIMIT 0 2 P => SEARCH_PARSE_ARGS LIMIT: Argument specified multiple times
	H LOAD 1 n P => SEARCH_PARSE_ARGS Missing prefix: name requires ´@´ prefix, JSON path require ´$´ prefix, got: n in LOAD`

var hybridWords = strings.NewReplacer("\tH ", "\tFT.HYBRID i SEARCH red VSIM @v $q ", " P =>", " PARAMS 2 q <0> =>")

func TestHybrid(t *testing.T) {
	start(t, "").replayVectors(hybridWords.Replace(hybridData + hybridReads + hybridErrors))
}

// No cut of a command may upset its parser.
func TestHybridCutShort(t *testing.T) {
	n := start(t, "")
	n.replayVectors(hybridData)
	for line := range strings.Lines(hybridWords.Replace(hybridReads)) {
		command, _, _ := strings.Cut(line, " PARAMS")
		for args := split(command); len(args) > 0; args = args[:len(args)-1] {
			if reply := n.send(args)[0]; reply.Err() == nil {
				t.Errorf("%q lacks its vector, and gives %s", args, show(reply))
			}
		}
	}
}

func FuzzHybrid(f *testing.F) {
	for line := range strings.Lines(hybridWords.Replace(hybridReads + hybridErrors)) {
		command, _, _ := strings.Cut(line, " =>")
		f.Add(strings.ReplaceAll(strings.TrimPrefix(command, "\tFT.HYBRID i"), "<0>", "abcd"))
	}
	f.Fuzz(func(t *testing.T, arguments string) {
		n := start(t, "")
		n.replayVectors(hybridData)
		n.send(split("FT.HYBRID i " + arguments))
		n.replay("PING => PONG")
	})
}
