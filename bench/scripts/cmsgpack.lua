local jobs = {}
for i = 1, 10 do
  jobs[i] = {id = i, name = 'send-welcome-mail', delay = i * 1000, weight = i / 3, options = {attempts = 3, backoff = 'fixed'}}
end
local unpacked = cmsgpack.unpack(cmsgpack.pack(jobs))
return #unpacked + unpacked[10].options.attempts
