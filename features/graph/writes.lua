-- One kind of write, for some accounts of one bucket. layout.py describes the values, and writes.py
-- puts the places of their `changes` in front of this text. Replies with how many took place.
--
-- KEYS[1]: the bucket's marks. ARGV: the kind, the rows (an account and a value each), the size of
-- a row, and the time before which things are old.

local call, unpack, sub = redis.call, struct.unpack, string.sub
local rows, size, cutoff = ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4])
local accounts = sub(KEYS[1], 1, -6) .. 'a:'
local writes = {}

-- Stores centralities. Without counts the account is gone, and with fewer changes than the refresh
-- saw it was erased and has come back. HSET leaves a key's expiry as it is.
function writes.set(key, centrality)
  local counts = call('HGET', key, 'n')
  if not counts then return false end
  local now, seen = unpack('<I4', counts, COUNTS_CHANGES), unpack('<I4', centrality, CENTRALITY_CHANGES)
  return (now - seen) % 2 ^ 32 < 2 ^ 31 and call('HSET', key, 'c', centrality)
end

function writes.clear(key)
  return call('HDEL', key, 'c') > 0
end

-- Removes an unfollow's marker or an ended link, if it is still old.
writes['end'] = function(key, field)
  local value, old = call('HGET', key, field), false
  if value and sub(field, 1, 1) == 'l' then
    local ended = unpack('<d', value, 17)
    old = ended > 0 and ended < cutoff
  elseif value then
    local state, out, into = unpack('<Bdd', value)
    old = state == 0 and math.max(out, into) < cutoff
  end
  return old and call('HDEL', key, field)
end

-- Removes an idle account's profile and history, and the account if it then has no edge.
function writes.retire(key)
  local stored = call('HMGET', key, 'p', 'h', 'n', 'c')
  for i = 1, 2 do
    if stored[i] and unpack('<d', stored[i]) >= cutoff then return false end
  end
  local removed = call('HDEL', key, 'p', 'h')
  if call('HLEN', key) == (stored[3] and 1 or 0) + (stored[4] and 1 or 0) then
    removed = removed + call('DEL', key)
  end
  return removed > 0
end

-- A damaged key fails by itself, and the other accounts are served. Any other failure is Redis's.
local write, done = writes[ARGV[1]], 0
for at = 1, #rows, size do
  local succeeded, result = pcall(write, accounts .. sub(rows, at, at + 15), sub(rows, at + 16, at + size - 1))
  if not succeeded then
    local cause = type(result) == 'table' and result.err or tostring(result)
    if not (cause:find('WRONGTYPE') or cause:find('too short')) then return redis.error_reply(cause) end
  elseif result then
    done = done + 1
  end
end
return done
