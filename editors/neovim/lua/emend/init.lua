-- What configurations may call. The other modules are private.
local M = {}

local MAX_STEP_WIDTH = 48

---Optional: it does the same as setting `vim.g.emend`, for plugin managers that call it.
---@param options? table
function M.setup(options)
  local earlier = type(vim.g.emend) == 'table' and vim.g.emend or {}
  vim.g.emend = vim.tbl_extend('force', earlier, options or {})
  -- The plugin's own file may have run first, with the default.
  if vim.g.loaded_emend and not require('emend.options').get().autostart then
    require('emend.client').disable()
  end
end

---The model and mode, the current step, the agents at work, or what waits for an answer. Empty until the server is ready.
---@return string
function M.statusline()
  local state, text = require('emend.state').current, require('emend.text')
  if not state.status then
    return ''
  end
  local asked = state.approvals[1] and state.approvals[1].title
  local waiting = state.background[2] and #state.background .. ' in the background' or state.background[1]
  local spent = text.describe_spending(state.usage)
  local line = asked or state.step or waiting or text.describe_status(state.status) .. spent
  -- Some statuslines evaluate what they are given, and these may be the model's words.
  return 'emend: ' .. text.fit(line, MAX_STEP_WIDTH):gsub('%%', '％')
end

---For a key that accepts ghost text where there is some, and otherwise does its usual job.
---@return boolean
function M.has_ghost_text()
  return require('emend.predict.ghost').is_shown()
end

---@return boolean
function M.has_next_edit()
  return require('emend.predict.next_edit').is_shown()
end

return M
