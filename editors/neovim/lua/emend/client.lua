-- Starting the server, attaching buffers to it, and sending it commands.
local M = {}

local OLDEST_VERSION = '0.2.0'

local is_enabled = false
local restarts_on_exit = false
---@type function[] Requests made while the server was starting.
local waiting = {}

---@return vim.lsp.Client?
function M.get()
  return vim.iter(vim.lsp.get_clients({ name = 'emend', _uninitialized = true })):find(function(client)
    return not client:is_stopped()
  end)
end

---@param buffer? integer
---@return vim.lsp.Client[] # Every other server, those that are starting included.
function M.others(buffer)
  return vim.tbl_filter(function(client)
    return client.name ~= 'emend'
  end, vim.lsp.get_clients({ bufnr = buffer, _uninitialized = true }))
end

---@param buffer integer
---@return boolean
local function is_file(buffer)
  return vim.api.nvim_buf_is_loaded(buffer) and vim.bo[buffer].buftype == '' and vim.fn.bufname(buffer) ~= ''
end

---@param buffer integer
---@return string
local function root_for(buffer)
  local folder = vim.fn.getcwd()
  return is_file(buffer) and vim.fs.root(buffer, '.git') or vim.fs.root(folder, '.git') or folder
end

---@param buffer integer
---@param use fun(root: string)
function M.choose_root(buffer, use)
  if is_file(buffer) then
    use(root_for(buffer))
  end
end

---@return string? # Why the server cannot be started.
function M.obstacle()
  local command = vim.lsp.config.emend.cmd
  if type(command) == 'table' and vim.fn.executable(command[1]) == 0 then
    return ('`%s` is not on PATH. See :help emend-install'):format(command[1])
  end
end

---@param buffer integer
local function start_for(buffer)
  local config = vim.deepcopy(vim.lsp.config.emend) --[[@as table]]
  if type(config.root_dir) ~= 'string' then
    config.root_dir = root_for(buffer)
  end
  vim.lsp.start(config, { bufnr = buffer, attach = is_file(buffer), reuse_client = config.reuse_client })
end

---Has the server start with the first file, and attach to every file.
function M.enable()
  if is_enabled then
    return
  end
  is_enabled = true
  vim.lsp.enable('emend')
  local group = vim.api.nvim_create_augroup('emend.client', {})
  vim.api.nvim_create_autocmd({ 'BufReadPost', 'BufNewFile', 'BufWritePost' }, {
    group = group,
    desc = 'Attach files that have no filetype, which Neovim leaves out',
    callback = vim.schedule_wrap(function(event)
      local is_wanted = vim.lsp.is_enabled == nil or vim.lsp.is_enabled('emend')
      if is_wanted and is_file(event.buf) and vim.bo[event.buf].filetype == '' and not M.obstacle() then
        start_for(event.buf)
      end
    end),
  })
end

function M.disable()
  if is_enabled and not M.get() then
    is_enabled = false
    vim.lsp.enable('emend', false)
    vim.api.nvim_del_augroup_by_name('emend.client')
  end
end

---@return vim.lsp.Client? # Nothing if it cannot start; the user has then been told.
function M.start()
  local obstacle = not M.get() and M.obstacle()
  if obstacle then
    require('emend.text').tell(obstacle, 'error')
    return nil
  end
  if not M.get() then
    start_for(vim.api.nvim_get_current_buf())
    M.enable()
  end
  local client = M.get()
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    if client and is_file(buffer) then
      vim.lsp.buf_attach_client(buffer, client.id)
    end
  end
  return client
end

---All buffers without a name share one URI, so the server can know only one of them.
---@param buffer integer
function M.attach_nameless(buffer)
  local client = M.start()
  if not client then
    return
  end
  for other in pairs(client.attached_buffers) do
    if other ~= buffer and vim.fn.bufname(other) == '' then
      vim.lsp.buf_detach_client(other, client.id)
    end
  end
  vim.lsp.buf_attach_client(buffer, client.id)
end

---@param method string
---@param params table
---@param use? fun(result: any)
function M.request(method, params, use)
  local client = M.start()
  local age_problem = client and client.initialized and M.age_problem(client)
  if age_problem then
    require('emend.text').tell(age_problem, 'error')
  elseif client and require('emend.state').current.status then
    client:request(method --[[@as any]], params, use and function(_, result)
      return result and use(result)
    end)
  elseif client then
    table.insert(waiting, function()
      M.request(method, params, use)
    end)
  end
end

---@param command string
---@param arguments? any[]
function M.execute(command, arguments)
  M.request('workspace/executeCommand', { command = command, arguments = arguments or {} })
end

function M.send_waiting()
  local requests = waiting
  waiting = {}
  for _, request in ipairs(requests) do
    request()
  end
end

function M.restart()
  local client = M.get()
  restarts_on_exit = client ~= nil
  if client then
    client:stop()
  else
    M.start()
  end
end

function M.on_exit()
  waiting = {}
  if restarts_on_exit then
    restarts_on_exit = false
    M.start()
  end
end

---@param server vim.lsp.Client
---@return string? # What to tell the user, if the program lacks some of what this plugin asks for.
function M.age_problem(server)
  local version = vim.tbl_get(server, 'server_info', 'version') or '0.0.0'
  -- A pre-release has what its release will have.
  if vim.version.lt(version:match('^%d+%.%d+%.%d+') or OLDEST_VERSION, OLDEST_VERSION) then
    return ('The program is %s, and this plugin needs %s. Update the program'):format(version, OLDEST_VERSION)
  end
end

return M
