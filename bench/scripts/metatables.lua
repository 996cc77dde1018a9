-- Classes with inheritance, and operators.
local Shape = {}
Shape.__index = Shape
function Shape:area() return self.width * self.height end
local Box = setmetatable({}, Shape)
Box.__index = Box
function Box.new(width, height) return setmetatable({width = width, height = height}, Box) end
function Box.__add(a, b) return Box.new(a.width + b.width, a.height + b.height) end
function Box:scale(by) self.width = self.width * by end
local sum, total = Box.new(0, 0), 0
for i = 1, 100 do
  local box = Box.new(i, 2)
  box:scale(2)
  sum = sum + box
  total = total + box:area() + sum:area()
end
return total
