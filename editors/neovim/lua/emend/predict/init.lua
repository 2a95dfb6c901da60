-- Asking for ghost text and next edits as the user works.
local ghost = require('emend.predict.ghost')
local next_edit = require('emend.predict.next_edit')

local M = {}

local GHOST_PAUSE_MS = 75
local NEXT_EDIT_PAUSE_MS = 100

local timer = assert(vim.uv.new_timer())

---@param milliseconds integer
---@param ask fun(client: vim.lsp.Client)
local function after_pause(milliseconds, ask)
  timer:start(
    milliseconds,
    0,
    vim.schedule_wrap(function()
      local client = vim.lsp.get_clients({ name = 'emend', bufnr = 0 })[1]
      if client and vim.bo.modifiable then
        ask(client)
      end
    end)
  )
end

local function on_typing()
  next_edit.clear()
  if not ghost.follow() then
    after_pause(GHOST_PAUSE_MS, ghost.ask)
  end
end

local function on_resting()
  ghost.clear()
  next_edit.clear_if_outdated()
  after_pause(NEXT_EDIT_PAUSE_MS, next_edit.ask)
end

---@param client vim.lsp.Client
function M.watch(client)
  local group = vim.api.nvim_create_augroup('emend.predict', {})
  M.clear()
  if not client.server_capabilities.inlineCompletionProvider then
    return
  end
  -- Neovim 0.12 would draw the same text again, and its own accept writes something other than it shows.
  client.server_capabilities.inlineCompletionProvider = nil
  vim.api.nvim_create_autocmd(
    { 'InsertEnter', 'TextChangedI', 'TextChangedP', 'CursorMovedI', 'CompleteChanged', 'CompleteDone' },
    { group = group, callback = on_typing }
  )
  vim.api.nvim_create_autocmd({ 'TextChanged', 'BufEnter' }, { group = group, callback = on_resting })
  vim.api.nvim_create_autocmd(
    { 'CursorMoved', 'WinScrolled' },
    { group = group, callback = next_edit.move_pointer }
  )
  -- CTRL-C leaves Insert mode without InsertLeave.
  vim.api.nvim_create_autocmd('ModeChanged', { group = group, pattern = '[iR]*:n*', callback = on_resting })
  vim.api.nvim_create_autocmd('User', { group = group, pattern = 'BlinkCmpMenuOpen', callback = ghost.clear })
  vim.api.nvim_create_autocmd('User', { group = group, pattern = 'BlinkCmpMenuClose', callback = on_typing })
end

function M.clear()
  timer:stop()
  ghost.clear()
  next_edit.clear()
end

function M.dismiss()
  if next_edit.is_shown() then
    require('emend.client').execute('emend.dismissNextEdit')
  end
  M.clear()
end

function M.toggle()
  M.clear()
  require('emend.client').execute('emend.togglePredictions')
end

return M
