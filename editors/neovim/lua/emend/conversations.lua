-- Choosing among the project's stored conversations.
local client = require('emend.client')
local text = require('emend.text')

local M = {}

---@class emend.Listed
---@field id string
---@field title string
---@field age string
---@field state string

local COMMANDS = { Resume = 'emend.resume', Export = 'emend.export', Delete = 'emend.delete' }

---@param prompt string
---@param use fun(listed: emend.Listed)
local function pick(prompt, use)
  client.request('emend/conversations', vim.empty_dict(), function(all)
    if not all[1] then
      return text.tell('This project has no stored conversation')
    end
    local function describe(listed)
      local state = listed.state == 'done' and 'done ' .. listed.age or listed.state
      return ('%s (%s)'):format(text.fit(listed.title, vim.o.columns - 31), state)
    end
    vim.ui.select(all, { prompt = prompt, format_item = describe }, function(listed)
      if listed then
        use(listed)
      end
    end)
  end)
end

---@param id string The start of one. If it is empty, the user chooses.
function M.resume(id)
  if id ~= '' then
    return client.execute(COMMANDS.Resume, { id })
  end
  pick('Resume:', function(listed)
    client.execute(COMMANDS.Resume, { listed.id })
  end)
end

function M.manage()
  pick('Conversations:', function(listed)
    vim.cmd.redraw()
    vim.ui.select({ 'Resume', 'Export', 'Delete' }, { prompt = text.fit(listed.title, 60) }, function(verb)
      if verb then
        client.execute(COMMANDS[verb], { listed.id })
      end
    end)
  end)
end

return M
