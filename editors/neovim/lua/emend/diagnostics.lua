-- Neovim tells each server only of its own diagnostics. The agent needs everyone else's.
local M = {}

---@param first integer From 0.
---@param last integer
---@return lsp.Range
function M.range_of_lines(first, last)
  return { start = { line = first, character = 0 }, ['end'] = { line = last + 1, character = 0 } }
end

---@param buffer integer
---@param first integer From 0.
---@param last integer
---@return lsp.Diagnostic[] # The most severe first.
function M.on_lines(buffer, first, last)
  local listed = {}
  for _, found in ipairs(vim.diagnostic.get(buffer)) do
    local end_line = found.end_lnum or found.lnum
    if found.end_col == 0 and end_line > found.lnum then
      end_line = end_line - 1
    end
    if found.lnum <= last and end_line >= first then
      local range = M.range_of_lines(found.lnum, end_line)
      table.insert(
        listed,
        { range = range, message = found.message, source = found.source, severity = found.severity }
      )
    end
  end
  table.sort(listed, function(one, other)
    return one.severity < other.severity
  end)
  return listed
end

---Wrapping the request serves `gra` and every picker plugin alike.
---@param client vim.lsp.Client
function M.add_to_code_actions(client)
  local request = client.request
  ---@diagnostic disable-next-line: duplicate-set-field
  function client:request(method, params, ...)
    if method == 'textDocument/codeAction' then
      params = vim.deepcopy(params)
      local buffer = params.textDocument.uri == 'file://' and 0 or vim.uri_to_bufnr(params.textDocument.uri)
      local found = M.on_lines(buffer, params.range.start.line, params.range['end'].line)
      params.context = vim.tbl_extend('force', params.context or {}, { diagnostics = found })
    end
    return request(self, method, params, ...)
  end
end

return M
