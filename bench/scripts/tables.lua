-- A stack, a queue, a sieve and a set of sparse numbers.
local stack, queue, composite, seen, total = {}, {}, {}, {}, 0
for i = 1, 200 do
  table.insert(stack, i)
  queue[i], seen[i * 7919] = i, true
end
for i = 1, 200 do
  total = total + table.remove(stack) + queue[i]
  queue[i] = nil
  if seen[i * 7919] then seen[i * 7919] = nil end
end
for i = 2, 500 do
  if not composite[i] then
    total = total + 1
    for multiple = i * i, 500, i do composite[multiple] = true end
  end
end
return total
