-- Waiting inside a request's handler, which Neovim runs as a coroutine, while the editor carries on.
local M = {}

local POLL_MS = 20

---@param milliseconds integer
function M.pause(milliseconds)
  local handler = coroutine.running()
  vim.defer_fn(function()
    assert(coroutine.resume(handler))
  end, milliseconds)
  coroutine.yield()
end

---@param milliseconds integer
---@param is_done fun(): boolean
---@return boolean # Whether it was done in time.
function M.up_to(milliseconds, is_done)
  local deadline = vim.uv.now() + milliseconds
  while not is_done() do
    if vim.uv.now() >= deadline then
      return false
    end
    M.pause(POLL_MS)
  end
  return true
end

return M
