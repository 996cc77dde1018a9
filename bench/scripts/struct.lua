local total = 0
for i = 1, 50 do
  local score, name = struct.unpack('dLc0', struct.pack('dLc0', i * 1.5, 6, 'member'))
  total = total + score + #name
end
return total
