-- CRC-32, a bit at a time.
local text, crc = 'The quick brown fox jumps over the lazy dog', -1
for i = 1, #text do
  crc = bit.bxor(crc, text:byte(i))
  for _ = 1, 8 do
    crc = bit.bxor(bit.rshift(crc, 1), bit.band(0xedb88320, -bit.band(crc, 1)))
  end
end
return bit.tohex(bit.bnot(crc))
