local numbers, names, seed = {}, {}, 7
for i = 1, 200 do
  seed = seed * 16807 % 2147483647
  numbers[i], names[i] = seed % 10000, 'name' .. seed % 1000
end
table.sort(numbers)
table.sort(names, function(a, b) return a > b end)
return numbers[1] .. names[1]
