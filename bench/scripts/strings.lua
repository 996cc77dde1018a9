-- Builds keys, and takes them apart again.
local total = 0
for i = 1, 100 do
  local key = 'user:' .. i .. ':session'
  local head, tail = key:sub(1, 4), key:sub(-7)
  total = total + #(head:upper() .. '/' .. tail:reverse()) + key:byte(6)
  if tail == 'session' then total = total + 1 end
end
return total
