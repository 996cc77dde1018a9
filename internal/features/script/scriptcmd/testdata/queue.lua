-- One step of a job queue, in the manner of the popular ones: helpers that call each other, options in
-- MessagePack, records in JSON, and many small commands. It adds a job, then takes and finishes the oldest.
-- KEYS: counter, waiting, running, finished, events, settings. ARGV: prefix, time, payload, options.
local call = redis.call

local function announce(event, id, ...)
  call('XADD', KEYS[5], 'MAXLEN', '~', 1000, '*', 'event', event, 'job', id, ...)
end

local function isOpen()
  local settings = call('HMGET', KEYS[6], 'paused', 'limit')
  if settings[1] then return false end
  return not settings[2] or call('LLEN', KEYS[3]) < tonumber(settings[2])
end

local function forget(key)
  local parent = call('HGET', key, 'parent')
  if parent then forget(parent) end
  call('DEL', key, key .. ':log', key .. ':children')
end

local function trim(keep)
  for _, id in ipairs(call('ZRANGE', KEYS[4], 0, -keep - 1)) do
    forget(ARGV[1] .. id)
  end
  call('ZREMRANGEBYRANK', KEYS[4], 0, -keep - 1)
end

local function add(options)
  local id = call('INCR', KEYS[1])
  local fields = {}
  if options.delay then
    table.insert(fields, 'delay')
    table.insert(fields, options.delay)
  end
  call('HSET', ARGV[1] .. id, 'payload', ARGV[3], 'retry', cjson.encode(options.retry), 'added', ARGV[2], unpack(fields))
  call('LPUSH', KEYS[2], id)
  announce('added', id)
end

local function take(options)
  local id = isOpen() and call('LMOVE', KEYS[2], KEYS[3], 'RIGHT', 'LEFT')
  if not id or string.sub(id, 1, 1) == '-' then return end
  call('SET', ARGV[1] .. id .. ':lock', options.token, 'PX', options.lease)
  call('HINCRBY', ARGV[1] .. id, 'starts', 1)
  announce('running', id, 'worker', options.worker)
  return id, call('HGETALL', ARGV[1] .. id)
end

local function finish(id, options)
  local key = ARGV[1] .. id
  if call('GET', key .. ':lock') ~= options.token then return redis.error_reply('the lock is lost') end
  call('DEL', key .. ':lock')
  call('LREM', KEYS[3], -1, id)
  local payload = cjson.decode(call('HGET', key, 'payload'))
  local result = cjson.encode({sent = payload.user})
  call('HSET', key, 'result', result, 'finished', ARGV[2])
  call('ZADD', KEYS[4], ARGV[2] * 4096 + id % 4096, id)
  announce('finished', id, 'result', result)
  trim(options.keep.count)
end

local options = cmsgpack.unpack(ARGV[4])
add(options)
local id, job = take(options)
return finish(id, options) or {id, job}
