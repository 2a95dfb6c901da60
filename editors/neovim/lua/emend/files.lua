-- Keeping buffers and the disk in step around the agent's commands, without ever raising a prompt.
local M = {}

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
local function save(buffer)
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
---@param params { uris: string[] }
---@return any
function M.on_save(_, params)
  for _, buffer in ipairs(vim.tbl_map(vim.uri_to_bufnr, params.uris)) do
    if
      vim.api.nvim_buf_is_loaded(buffer)
      and not vim.bo[buffer].readonly
      and not has_changed_on_disk(buffer)
    then
      save(buffer)
    end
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
  return M.as_one_undo_step(vim.lsp.handlers['workspace/applyEdit'], ...)
end

---@param old string[]
---@param new string[]
---@param row integer From 1.
---@return integer # The row at which that line of `old` now stands, or what replaced it.
local function row_after(old, new, row)
  local hunks =
    require('emend.text').differences(table.concat(old, '\n') .. '\n', table.concat(new, '\n') .. '\n', true)
  local shift = 0
  for _, hunk in ipairs(hunks) do
    local old_start, old_count, new_start, new_count = unpack(hunk)
    if old_start + math.max(old_count, 1) <= row then
      shift = shift + new_count - old_count
    elseif old_count > 0 and old_start <= row then
      return math.max(1, new_start + math.min(row - old_start, math.max(new_count - 1, 0)))
    end
  end
  return row + shift
end

---Neovim keeps each cursor's line number, so whoever is typing would go on in another line.
---@param buffer integer
local function reload(buffer)
  local old, cursors = vim.api.nvim_buf_get_lines(buffer, 0, -1, true), {}
  for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
    cursors[window] = vim.api.nvim_win_get_cursor(window)
  end
  vim.api.nvim_buf_call(buffer, function()
    vim.cmd('silent! checktime ' .. buffer)
  end)
  local new = vim.api.nvim_buf_get_lines(buffer, 0, -1, true)
  for window, cursor in pairs(cursors) do
    local row, column = math.min(row_after(old, new, cursor[1]), #new), cursor[2]
    local line = old[cursor[1]]
    local is_typing = window == vim.api.nvim_get_current_win() and vim.startswith(vim.fn.mode(), 'i')
    -- A formatter may have taken the blank that was just typed, or respaced what is before the cursor.
    if is_typing and line ~= new[row] and line:gsub('%s', '') == new[row]:gsub('%s', '') then
      vim.api.nvim_buf_set_lines(buffer, row - 1, row, true, { line })
    elseif is_typing and column >= #line then
      column = #new[row]
    end
    vim.api.nvim_win_set_cursor(window, { row, column })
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

return M
