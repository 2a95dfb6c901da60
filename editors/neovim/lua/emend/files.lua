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

---What 'autoread' does after `:!`, for the agent's commands.
function M.reload_changed()
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    if vim.api.nvim_buf_is_loaded(buffer) and not vim.bo[buffer].modified and has_changed_on_disk(buffer) then
      vim.api.nvim_buf_call(buffer, function()
        if vim.o.autoread then
          vim.cmd('silent! checktime ' .. buffer)
        end
      end)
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
