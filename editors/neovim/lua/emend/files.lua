-- Keeping buffers and the disk in step around the agent's commands, without ever raising a prompt.
local M = {}

local RETRY_MS = 1000

---@param buffer integer
---@return string? # Changes whenever the file does.
local function stamp(buffer)
  local found = vim.uv.fs_stat(vim.api.nvim_buf_get_name(buffer))
  return found and ('%d.%d'):format(found.mtime.sec, found.mtime.nsec)
end

---@param buffer integer
---@return boolean
local function has_changed_on_disk(buffer)
  local known, now = vim.b[buffer].emend_stamp, stamp(buffer)
  return known ~= nil and now ~= nil and known ~= now
end

function M.watch()
  vim.api.nvim_create_autocmd({ 'BufReadPost', 'BufWritePost' }, {
    group = vim.api.nvim_create_augroup('emend.files', {}),
    callback = function(event)
      vim.b[event.buf].emend_stamp = stamp(event.buf)
    end,
  })
  for _, buffer in ipairs(vim.tbl_filter(vim.api.nvim_buf_is_loaded, vim.api.nvim_list_bufs())) do
    vim.b[buffer].emend_stamp = vim.b[buffer].emend_stamp or stamp(buffer)
  end
end

---@param buffer integer
---@return boolean
local function is_inserting(buffer)
  return buffer == vim.api.nvim_get_current_buf() and vim.startswith(vim.fn.mode(), 'i')
end

---@return boolean # Whether the server still has a question open that asks for files to be saved.
local function is_save_awaited()
  return vim.iter(require('emend.state').current.approvals):any(function(approval)
    return vim.startswith(approval.title, 'Save ')
  end)
end

---@param buffer integer
---@param may_rewrite? boolean Whether a program may then rewrite the file, which would clash with typing.
local function save(buffer, may_rewrite)
  if not vim.api.nvim_buf_is_loaded(buffer) or vim.bo[buffer].readonly or has_changed_on_disk(buffer) then
    return
  end
  if may_rewrite and is_inserting(buffer) then
    vim.defer_fn(function()
      if is_save_awaited() then
        save(buffer, true)
      end
    end, RETRY_MS)
    return
  end
  local ignored = vim.o.eventignore
  -- Formatting on save would change the line that is being typed.
  if buffer == vim.api.nvim_get_current_buf() and vim.fn.mode() ~= 'n' then
    vim.opt.eventignore:append('BufWritePre')
  end
  vim.api.nvim_buf_call(buffer, function()
    vim.cmd('silent! update')
  end)
  vim.o.eventignore = ignored
end

---The server asks the user about whatever is still unsaved afterwards.
---@param params { uris: string[], mayRewrite: boolean? }
---@return any
function M.on_save(_, params)
  for _, uri in ipairs(params.uris) do
    save(vim.uri_to_bufnr(uri), params.mayRewrite)
  end
  return vim.NIL
end

---Neovim's `u` removes the wrong line if an edit shares an undo block with what is being typed.
---@param change function
---@return any
function M.as_one_undo_step(change, ...)
  -- Setting this option, even to its own value, ends the current undo block.
  vim.go.undolevels = vim.go.undolevels
  local result = change(...)
  vim.go.undolevels = vim.go.undolevels
  return result
end

---@return any
function M.on_edit(...)
  require('emend.predict.ghost').clear()
  local is_appending = is_inserting(vim.api.nvim_get_current_buf()) and vim.fn.col('.') == vim.fn.col('$')
  local result = M.as_one_undo_step(vim.lsp.handlers['workspace/applyEdit'], ...)
  -- Neovim keeps the column in a line that is replaced, so the next key would land inside a word.
  if is_appending then
    vim.api.nvim_win_set_cursor(0, { vim.fn.line('.'), vim.v.maxcol })
  end
  return result
end

---@param lines string[]
---@return string
local function joined(lines)
  return table.concat(lines, '\n') .. '\n'
end

---@param old string[]
---@param new string[]
---@param row integer From 1.
---@return integer row Where that line of `old` now stands, or what replaced it.
---@return boolean is_removed Whether nothing replaced it. The row is then that of the line after it.
local function row_after(old, new, row)
  local shift = 0
  for _, hunk in ipairs(require('emend.text').differences(joined(old), joined(new), true)) do
    local old_start, old_count, new_start, new_count = unpack(hunk)
    if old_start + math.max(old_count, 1) <= row then
      shift = shift + new_count - old_count
    elseif old_count > 0 and old_start <= row and new_count == 0 then
      return new_start + 1, true
    elseif old_count > 0 and old_start <= row then
      return new_start + math.min(row - old_start, new_count - 1), false
    end
  end
  return row + shift, false
end

---Neovim keeps each cursor's line number, so whoever is typing would go on in another line.
---@param buffer integer
local function reload(buffer)
  local old = vim.api.nvim_buf_get_lines(buffer, 0, -1, true)
  local cursors = {}
  for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
    cursors[window] = vim.api.nvim_win_get_cursor(window)
  end
  vim.api.nvim_buf_call(buffer, function()
    vim.cmd('silent! checktime ' .. buffer)
  end)
  local new = vim.api.nvim_buf_get_lines(buffer, 0, -1, true)
  for window, cursor in pairs(cursors) do
    local row, is_removed = row_after(old, new, cursor[1])
    local line = old[cursor[1]]
    local column = cursor[2]
    if window == vim.api.nvim_get_current_win() and is_inserting(buffer) then
      -- A formatter takes the empty line or the blank that was just typed, and the next key needs it.
      if is_removed and vim.trim(line) == '' then
        vim.api.nvim_buf_set_lines(buffer, row - 1, row - 1, true, { line })
      elseif line ~= new[row] and line:gsub('%s+$', '') == new[row] then
        vim.api.nvim_buf_set_lines(buffer, row - 1, row, true, { line })
      elseif column >= #line then
        column = vim.v.maxcol
      end
    end
    vim.api.nvim_win_set_cursor(window, { math.min(row, vim.api.nvim_buf_line_count(buffer)), column })
  end
end

---What 'autoread' does after `:!`, for the agent's commands.
function M.reload_changed()
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    if vim.api.nvim_buf_is_loaded(buffer) and not vim.bo[buffer].modified and has_changed_on_disk(buffer) then
      local is_wanted = vim.api.nvim_buf_call(buffer, function()
        return vim.o.autoread
      end)
      if is_wanted then
        reload(buffer)
      end
    end
  end
end

---A list or a document opens beside the user's file, as the chat's column has no room for it.
---@param params lsp.ShowDocumentParams
function M.on_show(problem, params, ...)
  local window = require('emend.panel').file_window()
  if window and vim.b.emend_panel then
    vim.api.nvim_set_current_win(window)
  end
  return vim.lsp.handlers['window/showDocument'](problem, params, ...)
end

return M
