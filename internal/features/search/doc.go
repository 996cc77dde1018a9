// Package search keeps indexes of the TAG and NUMERIC fields of hashes, and answers queries from them.
//
// # Layout
//
// Each hash that an index covers is a document, with a number within one of 16
// partitions. A partition is a list of blocks of up to 65,536 documents (block.go). A block has:
//
//   - A column for each field, with a small code for each document (column.go). The
//     code of a number is the number (numbers.go). That of a TAG field stands for its
//     whole text, in a dictionary that all blocks share (dictionary.go).
//   - A Roaring container for each tag (postings.go), and one of the documents that queries see.
//   - A column of fingerprints. Names of keys are not copied: see keys.go.
//
// # Writes
//
// A write changes only columns, under its partition's lock, and leaves a note for the
// containers (index.go). Moving a document between two sorted arrays would cost more
// than the rest of the command. The notes are applied by the next query that needs the
// containers, or once writes pause; after many, the containers are rebuilt from the column instead.
//
// # Queries
//
// A query holds the gate exclusively, so it sees no half of a transaction and takes no
// other lock. It first hides what has expired but is not deleted yet (expiry.go), and
// then goes block by block, narrowing the candidates with the most selective condition first (match.go).
package search
