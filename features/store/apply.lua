-- Applies one bucket's operations in order, and replies with the state just before each post.
-- layout.py describes the values and operations.py the operations. store.py puts their constants
-- in front of this text.
--
-- A call into C costs as much as ten Lua operations, so the usual path tests bits by arithmetic.
--
-- KEYS[1]: the bucket's marks. ARGV: the topic's id, the operations, and "1" to change nothing.

local call, pack, unpack, sub, byte = redis.call, struct.pack, struct.unpack, string.sub, string.byte
local band, bor, max, spread = bit.band, bit.bor, math.max, _G.unpack
local marks, topic, ops, read_only = KEYS[1], ARGV[1], ARGV[2], ARGV[3] == '1'
if #ops % OPERATION_SIZE ~= 0 then return redis.error_reply('the operations are cut short') end

local prefix = sub(marks, 1, -6)
local accounts, piles, gone = prefix .. 'a:', prefix .. 'p:', prefix .. 'gone'
local HISTORY, COUNTS, EDGE, ABUSE = '<ddddII', '<BIIIIIIIdH', '<Bdd', '<Id'
local NOBODY, ZERO, IDLE = string.rep('\0', 16), '\0\0\0\0', tostring(IDLE_LIFETIME)
local posts, post_count, repeats, targets = {}, 0, {}, {}

-- Live events are newer than every erasure, and so cost no look-up.
local last_erasure = tonumber(call('ZRANGE', gone, -1, -1, 'WITHSCORES')[2]) or -1
local function erased(account, time)
  return time <= last_erasure and time <= (tonumber(call('ZSCORE', gone, account)) or -1)
end

-- A follow stands until it is undone, so an account that has had one is left to the sweep.
local function renew(key, counts)
  if not counts or byte(counts) % 2 == 0 then call('EXPIRE', key, IDLE) end
end

-- The profile to store, if any. The newer one wins, and the older fills in what that lacks.
local function merged_profile(stored, at, time)
  local known = byte(ops, at + 54)
  if known == 0 then return nil end
  local newer = sub(ops, at + 46, at + 82)
  if not stored then return newer end
  local older, older_time, older_known = stored, unpack('<dB', stored)
  if older_time > time then
    newer, older, known, older_known = stored, newer, older_known, known
  end
  if known == older_known or band(known, older_known) == older_known then return newer end
  local parts = {sub(newer, 1, 8), string.char(bor(known, older_known))}
  for i = 0, 6 do
    parts[i + 3] = sub(band(known, 2 ^ i) > 0 and newer or older, 10 + 4 * i, 13 + 4 * i)
  end
  return table.concat(parts)
end

-- The history after a post. Whichever is older decays, the sums or the post, so the order of arrival
-- does not matter. Also: whether the post is an edit or a copy of the last, and opens a new day.
local function remembered(history, at, time)
  local score, id = unpack('<fI', ops, at + 38)
  local last, rate, scores, weight, count, last_id = time, 0, 0, 0, 0, nil
  if history then last, rate, scores, weight, count, last_id = unpack(HISTORY, history) end
  if id == last_id then return history, true, false end
  local new_day = time - time % DAY > last or not history
  local gap = time >= last and time - last or last - time
  local fast, slow, share = 0.5 ^ (gap / RATE_HALF_LIFE), 0.5 ^ (gap / HISTORY_HALF_LIFE), 1
  if time >= last then
    last, rate, scores, weight = time, rate * fast + 1, scores * slow, weight * slow
  else
    rate, share = rate + fast, slow
  end
  if score == score then scores, weight = scores + share * score, weight + share end
  return pack(HISTORY, last, rate, scores, weight, count + 1, id), false, new_day
end

-- The counts after an edge's state went from `before` to `after`.
local function recount(counts, follow, before, after)
  local seen, f_in, f_out, f_both, m_in, m_out, m_both, changes, abused, day = unpack(COUNTS, counts)
  local d_out = after % 2 - before % 2
  local d_in, d_both = (after - before - d_out) / 2, (after == 3 and 1 or 0) - (before == 3 and 1 or 0)
  if follow then
    seen, f_in, f_out, f_both = seen - seen % 2 + 1, f_in + d_in, f_out + d_out, f_both + d_both
  else
    seen, m_in, m_out, m_both = seen % 2 + 2, m_in + d_in, m_out + d_out, m_both + d_both
  end
  if before ~= after then changes = (changes + 1) % 2 ^ 32 end
  return pack(COUNTS, seen, f_in, f_out, f_both, m_in, m_out, m_both, changes, abused, day)
end

-- An edge's end, without its suffix, and the counts, after one direction is set or cleared. The
-- latest word on each direction stands, whichever partition brought it first.
local function moved(edge, counts, time, follow, outward, off)
  local before, out_time, in_time = 0, 0, 0
  if edge then before, out_time, in_time = unpack(EDGE, edge) end
  local after, side = before, outward and 1 or 2
  local stamp = follow and time or time - time % DAY
  if stamp >= (outward and out_time or in_time) then
    local others = outward and before - before % 2 or before % 2
    after = off and others or others + side
    if outward then out_time = stamp else in_time = stamp end
  end
  if after ~= before or not edge then counts = recount(counts or NO_COUNTS, follow, before, after) end
  return pack(EDGE, after, out_time, in_time), counts
end

-- How often the author has abused the peer of this edge, as of `time`, and when last.
local function abuse_along(edge, time)
  if not edge or #edge == 17 then return 0, 0 end
  local count, last = unpack(ABUSE, edge, 18)
  return time - last <= REPEAT_GAP and count or 0, last
end

-- A post and the near ends of its edges, which are the operations after it, share a read and a write.
local fields, changes = {'p', 'h', 'n', 'c'}, {'h'}

local function post(at, account, time, writes, replayed, has_author, edges)
  local key = accounts .. account
  for i = 1, edges do
    local peer = at + i * OPERATION_SIZE + 38
    fields[4 + i] = 'm' .. sub(ops, peer, peer + 15)
  end
  local state = has_author and call('HMGET', key, spread(fields, 1, 4 + edges)) or {}
  posts[post_count + 1] = replayed and '\1' or '\0'
  posts[post_count + 2] = state[1] or NO_PROFILE
  posts[post_count + 3] = state[2] or NO_HISTORY
  posts[post_count + 4] = state[3] or NO_COUNTS
  posts[post_count + 5] = state[4] or NO_CENTRALITY
  post_count = post_count + 5

  local counts, size, repeated, new_day = state[3], 2, false, false
  if writes then changes[2], repeated, new_day = remembered(state[2], at, time) end
  for i = 1, edges do
    local field, edge = fields[4 + i], state[4 + i]
    local count, last = abuse_along(edge, time)
    repeats[#repeats + 1] = count == 0 and ZERO or pack('<I', count)
    if writes and not (time <= last_erasure and erased(sub(field, 2), time)) then
      local changed
      changed, counts = moved(edge, counts, time, false, true, false)
      local abusive = band(byte(ops, at + OPERATION_SIZE + 1), ABUSIVE) > 0
      if abusive and not repeated and last - time <= REPEAT_GAP then
        changed = changed .. pack(ABUSE, count + 1, max(last, time))
      elseif edge and #edge > 17 then
        changed = changed .. sub(edge, 18)
      end
      if changed ~= edge then size, changes[size + 1], changes[size + 2] = size + 2, field, changed end
    end
  end
  if not writes then return end

  local profile = merged_profile(state[1], at, time)
  if profile then size, changes[size + 1], changes[size + 2] = size + 2, 'p', profile end
  if counts ~= state[3] then size, changes[size + 1], changes[size + 2] = size + 2, 'n', counts end
  call('HSET', key, spread(changes, 1, size))
  if new_day then renew(key, counts) end
end

local function profile(at, account, time)
  local key = accounts .. account
  local state = call('HMGET', key, 'p', 'n')
  local merged = merged_profile(state[1], at, time)
  if merged then
    call('HSET', key, 'p', merged)
    renew(key, state[2])
  end
end

-- How many accounts other than `peer` abused this one in the window around `time`.
local function pile_on(account, counts, edge, peer, time)
  local since = time - PILE_WINDOW
  if not counts or unpack('<d', counts, 30) <= since then return 0 end
  local key, till = piles .. account, time + PILE_WINDOW
  local count = call('ZCOUNT', key, since, till)
  local own = edge and count > 0 and tonumber(call('ZSCORE', key, peer))
  return own and own >= since and own <= till and count - 1 or count
end

local function join_pile(account, counts, peer, time)
  local key = piles .. account
  call('ZADD', key, 'GT', time, peer)
  call('ZREMRANGEBYSCORE', key, '-inf', time - 2 * PILE_WINDOW)
  call('EXPIRE', key, DAY)
  return sub(counts, 1, 29) .. pack('<d', max(time, (unpack('<d', counts, 30)))) .. sub(counts, 38)
end

-- Any end of an edge but the near end of a post's.
local function edge_end(at, account, time, writes, flags, outward)
  local key, peer = accounts .. account, sub(ops, at + 38, at + 53)
  local follow, off = flags % (2 * FOLLOW) >= FOLLOW, flags % (2 * OFF) >= OFF
  local field = (follow and 'f' or 'm') .. peer
  local stored = call('HMGET', key, field, 'n', 'p')
  local edge, counts = stored[1], stored[2]
  if flags % (2 * REPLY) >= REPLY then
    local count, n = pile_on(account, counts, edge, peer, time), #targets
    targets[n + 1], targets[n + 2] = stored[3] or NO_PROFILE, counts or NO_COUNTS
    targets[n + 3] = count == 0 and ZERO or pack('<I', count)
  end
  if not writes or erased(peer, time) or (off and not follow and not edge) then return end

  local suffix = edge and sub(edge, 18) or ''
  if follow and outward then
    local link = sub(ops, at + 54, at + 69)
    if link ~= NOBODY then
      call('HSET', key, 'l' .. link, peer .. pack('<d', off and time or 0))
      if peer == NOBODY then return renew(key, counts) end -- an unfollow ahead of its follow
      suffix = link
    end
  end
  local changed
  changed, counts = moved(edge, counts, time, follow, outward, off)
  if flags % (2 * ABUSIVE) >= ABUSIVE then counts = join_pile(account, counts, peer, time) end
  local day = (time - time % DAY) / DAY + 1
  local new_day = not (follow or off) and day > unpack('<H', counts, 38)
  if new_day then counts = sub(counts, 1, 37) .. pack('<H', day) end

  changed = changed .. suffix
  if changed == edge and counts == stored[2] then return end
  if byte(changed) == 0 and not follow then
    call('HDEL', key, field)
    call('HSET', key, 'n', counts)
  else
    call('HSET', key, field, changed, 'n', counts)
  end
  if new_day then renew(key, counts) elseif follow and not edge then call('PERSIST', key) end
end

-- Every bucket learns of an erasure, so that none takes an old edge to the account again.
local function erase(account, peer, time)
  call('ZADD', gone, 'GT', time, peer)
  call('ZREMRANGEBYSCORE', gone, '-inf', time - IDLE_LIFETIME)
  last_erasure = max(last_erasure, time)
  if account == peer then
    local key, erasing = accounts .. account, prefix .. 'x:' .. account
    if call('EXISTS', key) == 1 and call('RENAMENX', key, erasing) == 0 then
      error({err = 'TRYAGAIN an earlier erasure of this account is not finished'})
    end
    call('UNLINK', piles .. account)
  end
end

local function drop(account, peer)
  local key = accounts .. account
  local stored = call('HMGET', key, 'f' .. peer, 'm' .. peer, 'n')
  local follow, mention, counts = stored[1], stored[2], stored[3] or NO_COUNTS
  if follow then counts = recount(counts, true, byte(follow), 0) end
  if mention then counts = recount(counts, false, byte(mention), 0) end
  if follow or mention then
    call('HDEL', key, 'f' .. peer, 'm' .. peer, 'l' .. sub(follow or '', 18))
    call('HSET', key, 'n', counts)
  end
  call('ZREM', piles .. account, peer)
end

local function pardon(account, peer, outward)
  local key = accounts .. account
  if peer == NOBODY then return call('HDEL', key, 'h') end
  if not outward then return call('ZREM', piles .. account, peer) end
  local edge = call('HGET', key, 'm' .. peer)
  if edge then call('HSET', key, 'm' .. peer, sub(edge, 1, 17)) end
end

local stored = call('HMGET', marks, 'buckets', 'time')
local lost, newest = not stored[1], tonumber(stored[2]) or 0
local watermarks, advanced = {}, {}

local function apply_all()
  local at = 1
  while at <= #ops do
    local op, flags, partition, offset, time, account = unpack('<BBiddc16', ops, at)
    local replayed = false
    if partition >= 0 then
      local mark = watermarks[partition]
      if not mark then
        mark = tonumber(call('HGET', marks, topic .. ':' .. partition)) or -1
        watermarks[partition] = mark
      end
      replayed = offset <= mark
    end
    local takes = not (replayed or read_only)
    local own = flags < READ
    local writes = takes and own and not (time <= last_erasure and erased(account, time))
    if op == POST then
      local edges = byte(ops, at + 83)
      post(at, account, time, writes, replayed, own, edges)
      at = at + OPERATION_SIZE * edges
    elseif op == OUT or op == IN then edge_end(at, account, time, writes, flags, op == OUT)
    elseif op == PROFILE then if writes then profile(at, account, time) end
    elseif takes then
      local peer = sub(ops, at + 38, at + 53)
      if op == ERASE then erase(account, peer, time)
      elseif op == DROP then drop(account, peer)
      else pardon(account, peer, band(flags, ABUSIVE) > 0) end
    end
    if takes and partition >= 0 then
      advanced[partition] = offset
      if time > newest then newest = time end
    end
    at = at + OPERATION_SIZE
  end
end

-- Redis keeps a script's writes after an error, so the watermarks must cover them either way.
local succeeded, failure = pcall(apply_all)
local reached = {}
for partition, offset in pairs(advanced) do
  reached[#reached + 1] = topic .. ':' .. partition
  reached[#reached + 1] = offset
end
if #reached > 0 then call('HSET', marks, 'time', newest, spread(reached)) end
if not succeeded then
  return redis.error_reply(type(failure) == 'table' and failure.err or tostring(failure))
end
return {table.concat(posts), table.concat(repeats), table.concat(targets), lost and 1 or 0}
