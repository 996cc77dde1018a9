-- Steps of the logistic map, and a checksum.
local x, sum = 0.3, 0
for i = 1, 1000 do
  x = 3.7 * x * (1 - x)
  if x > 0.5 then sum = (sum * 31 + i) % 65521 end
end
return sum
