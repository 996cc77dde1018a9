local orders = {}
for i = 1, 10 do
  orders[i] = {id = i, customer = 'Ada "the first" Lovelace', total = i * 19.99, paid = i % 2 == 0, items = {i, i + 1, i + 2}}
end
local decoded = cjson.decode(cjson.encode({orders = orders, page = 1}))
return #decoded.orders + decoded.orders[10].items[3]
