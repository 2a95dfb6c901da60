-- Choosing a model: setting one up, and switching between them.
local client = require('emend.client')
local state = require('emend.state').current
local text = require('emend.text')

local M = {}

---Runs `emend setup model` in a terminal. The server reads its settings again at the next prompt.
function M.set_up()
  local obstacle, command = client.obstacle(), vim.lsp.config.emend.cmd
  if obstacle then
    return text.tell(obstacle, 'error')
  end
  vim.cmd('botright new')
  vim.bo.bufhidden = 'wipe'
  local program = type(command) == 'table' and command[1] or 'emend'
  vim.fn.jobstart({ program, 'setup', 'model' }, { term = true, env = vim.lsp.config.emend.cmd_env })
  vim.cmd.startinsert()
end

function M.pick()
  client.request('emend/models', vim.empty_dict(), function(names)
    if not names[1] then
      return M.set_up()
    end
    local current = state.status and state.status.model or ''
    local prompt = ('The model is %s. Switch to:'):format(current == '' and 'not set' or current)
    vim.ui.select(names, { prompt = prompt }, function(name)
      if name then
        client.execute('emend.model', { name })
      end
    end)
  end)
end

return M
