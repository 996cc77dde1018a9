-- Parses a line of a web server's log.
local line = '203.0.113.7 - ada [10/Oct/2026:13:55:36 +0000] "GET /shop/items?id=42&sort=price&page=3 HTTP/1.1" 200 2326'
local total = 0
for _ = 1, 10 do
  local address, user, time, method, path, status = line:match('^(%S+) %S+ (%S+) %[([^%]]+)%] "(%u+) (.-) HTTP/[%d.]+" (%d+)')
  for name, value in path:gmatch('([%w_]+)=([^&]*)') do total = total + #name + #value end
  total = total + #address + #user + #method + status + #time:gsub('[/:]', '-') + line:find('%d+$')
end
return total
