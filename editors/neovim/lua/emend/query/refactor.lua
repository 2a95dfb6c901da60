-- Renames and code actions of the other servers. Their edits go to emend, and none is applied here.
local client = require('emend.client')
local waiting = require('emend.query.waiting')

local M = {}

local RENAME, ACTIONS, RESOLVE = 'textDocument/rename', 'textDocument/codeAction', 'codeAction/resolve'
local ANSWER_MS = 10000

---@param server vim.lsp.Client
---@param method string
---@param params table
---@param buffer integer
---@return table? result
---@return lsp.ResponseError? problem
local function ask(server, method, params, buffer)
  local answer
  local is_sent = server:request(method --[[@as any]], params, function(problem, result)
    answer = { problem = problem, result = type(result) == 'table' and result or nil }
  end, buffer)
  waiting.up_to(is_sent and ANSWER_MS or 0, function()
    return answer ~= nil
  end)
  return answer and answer.result, answer and answer.problem
end

---@param buffer integer
---@param method string
---@return vim.lsp.Client[]
local function servers_for(buffer, method)
  return vim.tbl_filter(function(server)
    return server.initialized and server:supports_method(method, buffer)
  end, client.others(buffer))
end

---@param buffer integer
---@param parameters_in fun(encoding: string): table
---@return table?
function M.rename(buffer, parameters_in)
  local answer
  for _, server in ipairs(servers_for(buffer, RENAME)) do
    local edit, problem = ask(server, RENAME, parameters_in(server.offset_encoding), buffer)
    if edit then
      return { edit = edit, encoding = server.offset_encoding }
    end
    answer = { refusal = problem and problem.message or answer and answer.refusal }
  end
  return answer and vim.tbl_extend('keep', answer, { items = {} })
end

---@param server vim.lsp.Client
---@param buffer integer
---@param first integer
---@param last integer
---@return table[]
local function actions_of(server, buffer, first, last)
  local lines = vim.api.nvim_buf_get_lines(buffer, first, last + 1, false)
  local diagnostics = {}
  for _, found in ipairs(vim.diagnostic.get(buffer)) do
    if found.lnum >= first and found.lnum <= last and found.user_data and found.user_data.lsp then
      table.insert(diagnostics, found.user_data.lsp)
    end
  end
  local params = {
    textDocument = { uri = vim.uri_from_bufnr(buffer) },
    range = {
      start = { line = first, character = #(lines[1] or ''):match('^%s*') },
      ['end'] = {
        line = first + math.max(#lines - 1, 0),
        character = vim.str_utfindex(lines[#lines] or '', server.offset_encoding),
      },
    },
    context = { diagnostics = diagnostics },
  }
  local actions = ask(server, ACTIONS, params, buffer) or {}
  -- Some servers list what concerns the whole file only when asked for that.
  params.context.only = { 'source' }
  return vim.tbl_filter(function(action)
    return not action.disabled
  end, vim.list_extend(actions, ask(server, ACTIONS, params, buffer) or {}))
end

---@param buffer integer
---@param query { line: integer, lastLine: integer, title: string? }
---@return table?
function M.code_actions(buffer, query)
  local servers, items = servers_for(buffer, ACTIONS), {}
  for _, server in ipairs(servers) do
    for _, action in ipairs(actions_of(server, buffer, query.line, query.lastLine)) do
      if action.title == query.title then
        if
          not action.edit
          and type(action.command) ~= 'string'
          and server:supports_method(RESOLVE, buffer)
        then
          action = ask(server, RESOLVE, action, buffer) or action
        end
        return { edit = action.edit, encoding = server.offset_encoding, hasCommand = action.command ~= nil }
      end
      table.insert(items, { text = action.title, kind = action.kind })
    end
  end
  return servers[1] and { items = items } or nil
end

return M
