local function squares(n)
  return coroutine.wrap(function()
    for i = 1, n do coroutine.yield(i * i) end
  end)
end
local total = 0
for _ = 1, 5 do
  for square in squares(40) do total = total + square end
end
return total
