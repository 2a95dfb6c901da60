-- `:checkhealth emend`.
local client = require('emend.client')
local options = require('emend.options')
local state = require('emend.state').current

local M = {}

local health = vim.health

---@return boolean # Whether the server can start.
local function check_program()
  local obstacle, command = client.obstacle(), vim.lsp.config.emend.cmd
  if obstacle then
    health.error(obstacle, "Run `cargo install --locked --path .` in emend's repository.")
  elseif type(command) == 'table' then
    local version = vim.system({ command[1], '--version' }):wait(5000).stdout or ''
    health.ok(('%s, at %s'):format(vim.trim(version), vim.fn.exepath(command[1])))
  end
  return not obstacle
end

local function check_server()
  local running = client.get()
  if not running then
    health.info('The server is not running. :Emend starts it.')
  elseif not running.initialized then
    health.info('The server is starting.')
  elseif client.age_problem(running) then
    health.error(assert(client.age_problem(running)), 'Then run :Emend restart.')
  else
    health.ok(('The server is running in %s'):format(running.root_dir))
  end
  if state.status and state.status.model == '' then
    health.error('No model is set up.', 'Run :Emend setup, or see docs/models.md.')
  elseif state.status then
    health.ok(('The model is %s, and the mode is %s'):format(state.status.model, state.status.mode))
  end
  health.info('`emend doctor`, in a shell, checks the settings and sends the model one short request.')
  health.info('The log is ' .. vim.lsp.log.get_filename())
end

function M.check()
  health.start('emend')
  local _, mistakes = options.get()
  for _, mistake in ipairs(mistakes) do
    health.warn(mistake, 'See :help emend-settings')
  end
  if check_program() then
    check_server()
  end
  local names = vim.tbl_map(function(server)
    return server.name
  end, client.others())
  health.info(
    'Other servers that the agent can ask: ' .. (names[1] and table.concat(names, ', ') or 'none now')
  )
end

return M
