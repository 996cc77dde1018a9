-- Protected calls, of which a quarter raise an error and a few make a mistake.
local function check(n)
  if n % 4 == 0 then error('not allowed') end
  if n % 25 == 0 then return n + {} end
  return n
end
local passed = 0
for i = 1, 100 do
  if pcall(check, i) then passed = passed + 1 end
end
return passed
