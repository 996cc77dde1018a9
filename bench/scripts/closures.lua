local function counter(step)
  local count = 0
  return function()
    count = count + step
    return count
  end
end
local function map(list, f)
  local mapped = {}
  for i, item in ipairs(list) do mapped[i] = f(item) end
  return mapped
end
local counters, total = {}, 0
for i = 1, 100 do counters[i] = counter(i) end
for _ = 1, 5 do total = total + map(counters, function(next) return next() end)[100] end
return total
