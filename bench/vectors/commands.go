package main

import (
	"fmt"
	"strconv"
)

const defaultBreadth = 100

func usesField() bool { return *kindName == "FIELD" }

func setUpCommand(dim int) []string {
	if !usesField() {
		return []string{"PING"}
	}
	return []string{"FT.CREATE", "v", "SCHEMA", "p", "NUMERIC", "v", "VECTOR", "HNSW", "6", "TYPE", "FLOAT32", "DIM", strconv.Itoa(dim), "DISTANCE_METRIC", "COSINE"}
}

func (d *dataset) addCommand(i int) []string {
	name, p := strconv.Itoa(i), strconv.Itoa(percentile(i)+1)
	if usesField() {
		return []string{"HSET", name, "p", p, "v", blob(d.points[i])}
	}
	return []string{"VADD", "v", "FP32", blob(d.points[i]), name, *kindName, "SETATTR", `{"p":` + p + "}"}
}

func removeCommand(i int) []string {
	if usesField() {
		return []string{"DEL", strconv.Itoa(i)}
	}
	return []string{"VREM", "v", strconv.Itoa(i)}
}

// searchCommand spares Redis the start of a thread, and lets it look for as long as the filter needs.
func (d *dataset) searchCommand(query, breadth, share int) []string {
	if usesField() {
		filter := "*"
		if share < 100 {
			filter = fmt.Sprintf("@p:[1 %d]", share)
		}
		text := fmt.Sprintf("%s=>[KNN %d @v $q EF_RUNTIME %d]", filter, nearest, breadth)
		return []string{"FT.SEARCH", "v", text, "PARAMS", "2", "q", blob(d.queries[query]), "NOCONTENT", "DIALECT", "2"}
	}
	command := []string{"VSIM", "v", "FP32", blob(d.queries[query]), "COUNT", strconv.Itoa(nearest), "EF", strconv.Itoa(breadth), "NOTHREAD"}
	if share < 100 {
		command = append(command, "FILTER", fmt.Sprint(".p <= ", share), "FILTER-EF", strconv.Itoa(*count))
	}
	return command
}
