package searchcmd

import (
	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/index"
	"github.com/redstartdb/redstart/internal/features/search/tree"
)

// bindVectors refuses the parts of a query that concern vectors.
func (r *request) bindVectors(_ *index.View, root *tree.Node) (err error) {
	root.Walk(func(n *tree.Node) {
		if n.Vector != nil {
			err = fault.VectorNotAllowed.Errorf("Vector queries are not allowed")
		}
	})
	return err
}
