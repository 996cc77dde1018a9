// Package lz is a compression format for short texts that are read far more often than written.
//
// It is LZ77 with Huffman codes, but the codes belong to a Model, along with content that texts may
// refer to. So a payload describes no code, and a decoder has nothing to parse or build before it starts.
// Nor is there a branch on what a symbol means. Zstandard with a dictionary takes about three times as long to read, and is no smaller.
//
// A text is a series of sequences, each some literal bytes and then a match, followed by the remaining literals.
// Its payload has two streams of bits, which decode side by side. They grow towards each other, so neither needs a length:
//
//	rounds, as a uvarint | the front stream ->   <- the back stream
//
// First, each round has a symbol for literals in each stream. Then each sequence has its lengths in
// the front stream and its source in the back one, until literals and matches add up to the text's length.
//
// Each of the three alphabets has fixed symbols that can say anything, with extra bits after their
// code, and symbols that training has added for what is frequent, which need none:
//
//	literals  a byte, or nothing                              a pair of bytes
//	lengths   a range of literals' and of matches' lengths    two exact lengths
//	sources   a range of distances or of places in the        an exact distance or place
//	          content, or to go on from the last source
//
// Payloads never leave the process, so the format may change freely.
package lz
