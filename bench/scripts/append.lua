-- Grows a string a piece at a time, and a list that is joined at the end.
local text, parts = '', {}
for i = 1, 200 do
  text = text .. 'item' .. i .. ','
  parts[#parts + 1] = tostring(i * 3)
end
return #text + #table.concat(parts, ';')
