package resp

// Incomplete reports whether Parse has stopped in the middle of a request's arguments.
func (p *Parser) Incomplete() bool { return p.checkedBytes > 0 }

// Drop gives up the request that is Incomplete. Parse then takes its bytes as they come, as
// if they were empty requests, and ends it as one that is Unlisted. So the stream stays in step.
func (p *Parser) Drop() {
	p.dropping, p.bytesToDrop, p.checkedBytes = true, p.checkedBytes, 0
}

func (p *Parser) parseDropped(in []byte, args [][]byte) (_ [][]byte, size int, err error) {
	for {
		n := min(p.bytesToDrop, len(in)-size)
		size, p.bytesToDrop = size+n, p.bytesToDrop-n
		if p.bytesToDrop > 0 {
			return args, size, nil
		}
		if p.missingArgs == 0 {
			p.dropping, p.Strict = false, false
			return append(args, nil), size, nil
		}
		start, length, err := p.bulkHeader(in, size)
		if err != nil {
			return args, 0, err
		} else if start == 0 {
			return args, size, nil
		}
		size, p.bytesToDrop = start, length+len("\r\n")
		p.missingArgs--
	}
}
