-- `emend/query`: passing the server's question on to the other language servers.
local client = require('emend.client')
local diagnostics = require('emend.query.diagnostics')
local refactor = require('emend.query.refactor')
local waiting = require('emend.query.waiting')

local M = {}

local ATTACH_MS, START_MS, ANSWER_MS = 50, 4000, 10000

---@alias emend.Collector fun(result: table, items: table[])

---@type emend.Collector
local function locations(result, items)
  for _, found in ipairs(vim.islist(result) and result or { result }) do
    local range = found.targetSelectionRange or found.range
    table.insert(items, { uri = found.targetUri or found.uri, line = range.start.line })
  end
end

---@type emend.Collector
local function hover(result, items)
  table.insert(
    items,
    { text = table.concat(vim.lsp.util.convert_input_to_markdown_lines(result.contents), '\n') }
  )
end

---@param result table
---@param items table[]
---@param depth? integer
local function symbols(result, items, depth)
  for _, symbol in ipairs(result) do
    local location = symbol.location or {}
    local range, kind = symbol.selectionRange or location.range, vim.lsp.protocol.SymbolKind[symbol.kind]
    table.insert(items, {
      uri = location.uri,
      line = range and range.start.line,
      text = symbol.name,
      kind = kind,
      depth = depth,
    })
    if type(symbol.children) == 'table' then
      symbols(symbol.children, items, (depth or 0) + 1)
    end
  end
end

---@type table<string, { [1]: string, [2]: emend.Collector }>
local KINDS = {
  definition = { 'textDocument/definition', locations },
  implementation = { 'textDocument/implementation', locations },
  references = { 'textDocument/references', locations },
  hover = { 'textDocument/hover', hover },
  documentSymbols = { 'textDocument/documentSymbol', symbols },
  workspaceSymbols = { 'workspace/symbol', symbols },
}

---@param uri string
---@return integer
local function load(uri)
  local buffer = vim.uri_to_bufnr(uri)
  if not vim.api.nvim_buf_is_loaded(buffer) then
    vim.cmd(('silent! call bufload(%d)'):format(buffer))
    waiting.pause(ATTACH_MS)
  end
  return buffer
end

---@param query table
---@param buffer? integer
---@param from string The encoding of the query's position.
---@param to string
---@return table
local function parameters(query, buffer, from, to)
  local params = { query = query.query, textDocument = buffer and { uri = vim.uri_from_bufnr(buffer) } }
  if buffer and query.position then
    local line = vim.api.nvim_buf_get_lines(buffer, query.position.line, query.position.line + 1, false)[1]
      or ''
    local byte = vim.str_byteindex(line, from, query.position.character, false)
    params.position = { line = query.position.line, character = vim.str_utfindex(line, to, byte, false) }
  end
  params.newName = query.newName
  params.context = query.kind == 'references' and { includeDeclaration = true } or nil
  return params
end

---@param query table
---@param buffer? integer
---@param encoding string
---@return table?
local function ask_servers(query, buffer, encoding)
  local method, collect = KINDS[query.kind][1], KINDS[query.kind][2]
  local items, unanswered, has_answer = {}, 0, false
  local function take(problem, result)
    unanswered, has_answer = unanswered - 1, has_answer or not problem
    if type(result) == 'table' then
      collect(result, items)
    end
  end
  for _, server in ipairs(client.others(buffer)) do
    if server.initialized and server:supports_method(method, buffer) then
      local is_sent =
        server:request(method, parameters(query, buffer, encoding, server.offset_encoding), take, buffer)
      unanswered = unanswered + (is_sent and 1 or 0)
    end
  end
  waiting.up_to(ANSWER_MS, function()
    return unanswered == 0
  end)
  return has_answer and { items = items } or nil
end

---@param query table
---@param context lsp.HandlerContext
---@return any
function M.on_query(_, query, context)
  local encoding = assert(vim.lsp.get_client_by_id(context.client_id)).offset_encoding
  local buffer = query.uri and vim.startswith(query.uri, 'file:') and load(query.uri) or nil
  if query.kind == 'diagnostics' then
    return diagnostics.answer(buffer, query.waitMs) or vim.NIL
  end
  waiting.up_to(START_MS, function()
    return vim.iter(client.others(buffer)):all(function(server)
      return server.initialized
    end)
  end)
  if buffer and query.kind == 'rename' then
    return refactor.rename(buffer, function(to)
      return parameters(query, buffer, encoding, to)
    end) or vim.NIL
  elseif buffer and query.kind == 'codeActions' then
    return refactor.code_actions(buffer, query) or vim.NIL
  end
  return KINDS[query.kind] and ask_servers(query, buffer, encoding) or vim.NIL
end

return M
