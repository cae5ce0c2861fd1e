-- A small Lua program for lua.tcl to look into. It waits for a line of input.
config = {name = "orders", retries = 3, timeout = 2.5, ports = {8080, 8443}}
orders = {}

function receive(queue)
    local waiting = #orders
    print("ready")
    io.stdout:flush()
    return waiting, io.read()
end

for id = 1, 5000 do
    orders[id] = {id = id, customer = "customer " .. id}
end

auditor = coroutine.wrap(function(checked)
    coroutine.yield(checked)
end)
auditor(12)

receive("incoming")
