-- Counts words in a table, and walks it.
local text = string.rep('the quick brown fox jumps over the lazy dog while seven other dogs sleep in the warm sun ', 10)
local counts, most = {}, 0
for word in text:gmatch('%a+') do counts[word] = (counts[word] or 0) + 1 end
for _, count in pairs(counts) do most = math.max(most, count) end
return most
