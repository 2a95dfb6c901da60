-- Every file's diagnostics, once the servers have checked one file's present text.
local client = require('emend.client')
local waiting = require('emend.query.waiting')

local M = {}

local PUBLISH, PULL = 'textDocument/publishDiagnostics', 'textDocument/diagnostic'
local MAX_PULLED = 50
local CHECK_START_SECONDS = 2
local SEVERITIES = { 'error', 'warning', 'information', 'hint' }

---@type table<integer, table<integer, integer>> By server and buffer, the version that it last reported on.
local published = {}
---@type table<integer, boolean> Servers that were waited for in vain, and have never reported on anything.
local is_silent = {}

---`DiagnosticChanged` does not say which server has spoken, so each one's handler is wrapped.
---@param server vim.lsp.Client
local function watch(server)
  if published[server.id] then
    return
  end
  local versions, own_handler = {}, server.handlers[PUBLISH]
  published[server.id] = versions
  server.handlers[PUBLISH] = function(problem, report, ...)
    local buffer = vim.uri_to_bufnr(report.uri)
    versions[buffer] = type(report.version) == 'number' and report.version
      or vim.lsp.util.buf_versions[buffer]
    is_silent[server.id] = nil
    return (own_handler or vim.lsp.handlers[PUBLISH])(problem, report, ...)
  end
end

function M.watch_servers()
  local function watch_all()
    vim.iter(client.others()):each(watch)
  end
  watch_all()
  vim.api.nvim_create_autocmd(
    'LspAttach',
    { group = vim.api.nvim_create_augroup('emend.query', {}), callback = watch_all }
  )
end

---Neovim itself asks only about a buffer that has changed and is in a window, but an edit can break any.
---@param server vim.lsp.Client
---@param edited integer
local function pull(server, edited)
  local others = vim.tbl_filter(function(buffer)
    return buffer ~= edited
  end, vim.tbl_keys(server.attached_buffers))
  for _, buffer in ipairs(vim.list_extend({ edited }, others, 1, math.min(#others, MAX_PULLED))) do
    if vim.lsp.diagnostic._refresh then
      vim.lsp.diagnostic._refresh(buffer, server.id)
    else
      server:request(PULL, { textDocument = { uri = vim.uri_from_bufnr(buffer) } }, nil, buffer)
    end
  end
end

---@param buffer integer
---@param milliseconds integer
---@return boolean # Whether there are servers, and each has checked the text.
local function wait_for_servers(buffer, milliseconds)
  local was_pulled = {}
  ---@param server vim.lsp.Client
  local function is_behind(server)
    if not server.initialized then
      return true
    elseif not server:supports_method(PULL, buffer) then
      local version = (published[server.id] or {})[buffer]
      return not is_silent[server.id] and (version or -1) < vim.lsp.util.buf_versions[buffer]
    elseif not was_pulled[server.id] then
      was_pulled[server.id] = true
      pull(server, buffer)
    end
    return vim.iter(pairs(server.requests)):any(function(_, request)
      return request.method == PULL and request.type == 'pending'
    end)
  end
  local behind = {}
  local is_current = waiting.up_to(milliseconds, function()
    behind = vim.tbl_filter(is_behind, client.others(buffer))
    return behind[1] == nil
  end)
  for _, server in ipairs(behind) do
    is_silent[server.id] = server.initialized and vim.tbl_isempty(published[server.id] or {})
  end
  return is_current
    and vim.iter(client.others(buffer)):any(function(server)
      return not is_silent[server.id]
    end)
end

---@param buffer integer
---@return boolean # Whether a server that hears of saves may have a check to make, or to finish.
local function may_grow(buffer)
  local written = vim.fn.getftime(vim.api.nvim_buf_get_name(buffer))
  local is_unchecked = vim.bo[buffer].modified or os.time() - written <= CHECK_START_SECONDS
  return vim.iter(client.others(buffer)):any(function(server)
    return server:supports_method('textDocument/didSave', buffer)
      and (is_unchecked or next(server.progress.pending) ~= nil)
  end)
end

---@param buffer? integer
---@param milliseconds integer
---@return table?
function M.answer(buffer, milliseconds)
  local is_current = buffer ~= nil and wait_for_servers(buffer, milliseconds)
  local items = vim.tbl_map(function(found)
    local uri = vim.uri_from_bufnr(found.bufnr)
    return {
      uri = uri,
      line = found.lnum,
      kind = SEVERITIES[found.severity],
      text = found.message,
      source = found.source,
    }
  end, vim.diagnostic.get())
  return (items[1] or client.others()[1])
      and { items = items, isCurrent = is_current, mayGrow = buffer and may_grow(buffer) }
    or nil
end

return M
