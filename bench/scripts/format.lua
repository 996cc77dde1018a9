local total = 0
for i = 1, 50 do
  total = total + #string.format('%s:%05d:%.2f:%x', 'order', i, i * 1.37, i * 4099)
end
return total
