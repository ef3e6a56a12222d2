-- Sends one statement over and over, with each ? standing for an end of a random range of keys.
sysbench.cmdline.options = {
  sql = {"the statement", ""},
  highest = {"the highest key that may start a range", 1},
  span = {"the keys in a range", 1},
  prepared = {"prepare the statement", false},
}

function thread_init()
  connection = sysbench.sql.driver():connect()
  local count
  format, count = sysbench.opt.sql:gsub("%?", "%%d")
  if sysbench.opt.prepared then
    statement = connection:prepare(sysbench.opt.sql)
    ends = {}
    for i = 1, count do
      ends[i] = statement:bind_create(sysbench.sql.type.INT)
    end
    statement:bind_param(unpack(ends))
  end
end

function event()
  local first = sysbench.rand.uniform(1, sysbench.opt.highest)
  local last = first + sysbench.opt.span - 1
  if not statement then
    connection:query(format:format(first, last))
    return
  end
  for i, parameter in ipairs(ends) do
    parameter:set(i == 1 and first or last)
  end
  statement:execute()
end
