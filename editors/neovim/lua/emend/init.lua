-- What configurations may call. The other modules are private.
local M = {}

local MAX_STEP_WIDTH = 40

---The model and mode, the current step, the agents at work, or what waits for an answer. Empty until the server is ready.
---@return string
function M.statusline()
  local state, text = require('emend.state').current, require('emend.text')
  if not state.status then
    return ''
  end
  local asked = state.approvals[1] and state.approvals[1].title
  local waiting = state.background[1] and #state.background .. ' in the background'
  local line = asked or state.step or waiting or text.describe_status(state.status)
  -- Some statuslines evaluate what they are given, and these may be the model's words.
  return 'emend: ' .. text.fit(line, MAX_STEP_WIDTH):gsub('%%', '％')
end

return M
