package cold

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/klauspost/compress/huff0"
	"github.com/klauspost/compress/zstd"
)

const (
	// With a dictionary, the next level gains little, and the one after that takes over 5 ms to start.
	level = zstd.SpeedFastest
	// windowBytes reaches over a dictionary and the longest input.
	windowBytes = 256 << 10
	// zstdID is every dictionary's, as a decoder knows only one.
	zstdID = 1
	// From this length on, Huffman coding uses four streams, which decode side by side.
	minFourStreamBytes = 256
)

// An encoder makes the Blocks of one dictionary, one at a time.
type encoder struct {
	dictionary          *dictionary
	zstd                *zstd.Encoder
	code                *huff0.Scratch
	frame, block, check []byte
}

// encode returns a Block that is valid until the next call. It may be longer than MaxBytes.
func (e *encoder) encode(src []byte) Block {
	m, payload := huffman, []byte(nil)
	if e.dictionary.code != nil {
		payload = e.encodeHuffman(src)
	} else {
		m, payload = e.encodeZstd(src)
	}
	if payload == nil {
		m, payload = verbatim, src
	}
	e.block = append(appendHead(e.block[:0], e.dictionary, m, len(src)), payload...)
	return e.block
}

// restores reports whether a Block expands to src. That is about to be freed, and a fault in a library must not cost data.
func (e *encoder) restores(b Block, src []byte) bool {
	d, m, length, payload := b.parse()
	e.check = append(e.check[:0], make([]byte, length)...)
	return d.decode(e.check, m, payload) == nil && bytes.Equal(e.check, src)
}

func (e *encoder) encodeHuffman(src []byte) []byte {
	if e.code == nil {
		e.code = &huff0.Scratch{Reuse: huff0.ReusePolicyMust}
		e.code.TransferCTable(e.dictionary.code)
	}
	compress := huff0.Compress1X
	if len(src) >= minFourStreamBytes {
		compress = huff0.Compress4X
	}
	payload, _, err := compress(src, e.code)
	if err != nil {
		return nil
	}
	return payload
}

// prepare makes the Zstandard encoder if there is none.
func (e *encoder) prepare() (err error) {
	if e.zstd != nil {
		return nil
	}
	options := []zstd.EOption{
		zstd.WithEncoderLevel(level), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(windowBytes),
		zstd.WithEncoderCRC(false), zstd.WithLowerEncoderMem(true), zstd.WithAllLitEntropyCompression(true),
	}
	if e.dictionary.zstd != nil {
		options = append(options, zstd.WithEncoderDict(e.dictionary.zstd))
	}
	e.zstd, err = zstd.NewWriter(nil, options...)
	return err
}

// encodeZstd returns the content of a frame's only block. The rest would be a fifth of a short value, and is implied.
func (e *encoder) encodeZstd(src []byte) (method, []byte) {
	if e.prepare() != nil {
		return 0, nil
	}
	e.frame = e.zstd.EncodeAll(src, e.frame[:0])
	var header zstd.Header
	blocks, err := header.DecodeAndStrip(e.frame)
	if err != nil || !header.FirstBlock.OK || !header.FirstBlock.Last {
		return 0, nil
	}
	return method(blocks[0] >> 1 & 3), blocks[blockHeaderBytes:]
}

const blockHeaderBytes = 3

// appendFrame puts back what encodeZstd has left out, as RFC 8878 lays it out.
func (d *dictionary) appendFrame(dst []byte, m method, length int, payload []byte) []byte {
	const (
		magic             = "\x28\xb5\x2f\xfd"
		fourByteLength    = 2 << 6
		oneByteDictionary = 1
		window            = (18 - 10) << 3 // windowBytes
		lastBlock         = 1
	)
	if dst = append(dst, magic...); d.zstd != nil {
		dst = append(dst, fourByteLength|oneByteDictionary, window, zstdID)
	} else {
		dst = append(dst, fourByteLength, window)
	}
	dst = binary.LittleEndian.AppendUint32(dst, uint32(length))
	size := length
	if m == sequences {
		size = len(payload)
	}
	header := size<<3 | int(m)<<1 | lastBlock
	return append(append(dst, byte(header), byte(header>>8), byte(header>>16)), payload...)
}

// A decoder reads the Zstandard Blocks of one dictionary, one at a time.
type decoder struct {
	zstd  *zstd.Decoder
	frame []byte
}

func (d *dictionary) takeDecoder() (*decoder, error) {
	if x, ok := d.decoders.Get().(*decoder); ok {
		return x, nil
	}
	options := []zstd.DOption{zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true)}
	if d.zstd != nil {
		options = append(options, zstd.WithDecoderDicts(d.zstd))
	}
	z, err := zstd.NewReader(nil, options...)
	return &decoder{zstd: z}, err
}

var errLength = errors.New("it has another length")

// decode fills dst, which has the Block's length. It may overwrite the rest of dst's capacity.
func (d *dictionary) decode(dst []byte, m method, payload []byte) (err error) {
	var out []byte
	switch {
	case m == verbatim:
		out = payload
	case m != huffman:
		out, err = d.decodeZstd(dst, m, payload)
	case len(dst) < minFourStreamBytes:
		out, err = d.codeDecoder.Decompress1X(dst[:0:len(dst)], payload)
	default:
		out, err = d.codeDecoder.Decompress4X(dst[:0:len(dst)], payload)
	}
	switch {
	case err != nil:
		return err
	case len(out) != len(dst):
		return errLength
	case len(out) > 0 && &out[0] != &dst[0]:
		copy(dst, out)
	}
	return nil
}

func (d *dictionary) decodeZstd(dst []byte, m method, payload []byte) ([]byte, error) {
	x, err := d.takeDecoder()
	if err != nil {
		return nil, err
	}
	defer d.decoders.Put(x)
	x.frame = d.appendFrame(x.frame[:0], m, len(dst), payload)
	return x.zstd.DecodeAll(x.frame, dst[:0])
}

// mustDecode is for a Block that has been checked, so only damaged memory makes it fail.
func (d *dictionary) mustDecode(dst []byte, m method, payload []byte) {
	if err := d.decode(dst, m, payload); err != nil {
		panic("cold: a compressed value is damaged: " + err.Error())
	}
}
