-- The menu of `/commands` and `@paths` in the message's window.
local client = require('emend.client')
local text = require('emend.text')

local M = {}

local MAX_DETAIL_WIDTH = 32

---@return string # The message up to the cursor.
local function typed()
  local row, column = unpack(vim.api.nvim_win_get_cursor(0))
  return table.concat(vim.api.nvim_buf_get_text(0, 0, 0, row - 1, column, {}), '\n')
end

---@param event vim.api.keyset.create_autocmd.callback_args
local function suggest(event)
  local before = typed()
  local is_choosing = vim.fn.complete_info({ 'selected' }).selected >= 0
  local is_wanted = before:match('%S*$'):find('^[/@]') or before:find('@"[^"]*$') or before:find('^/%a+ %S*$')
  if is_choosing or not is_wanted or vim.b.emend_suggested == before then
    return
  end
  vim.b.emend_suggested = before
  client.request('emend/complete', { text = before }, function(found)
    if vim.api.nvim_get_current_buf() == event.buf and vim.fn.mode() == 'i' and typed() == before then
      local items = vim.tbl_map(function(item)
        return { word = item.text, menu = text.fit(item.detail, MAX_DETAIL_WIDTH), equal = 1 }
      end, found.items)
      vim.fn.complete(vim.fn.col('.') - #found.word, items)
    end
  end)
end

---@param buffer integer
function M.attach(buffer)
  -- Nothing is chosen for the user, so typing goes on as it would with no menu.
  vim.bo[buffer].completeopt = 'menuone,noselect'
  vim.api.nvim_create_autocmd({ 'TextChangedI', 'TextChangedP' }, { buffer = buffer, callback = suggest })
  vim.api.nvim_create_autocmd('InsertLeave', { buffer = buffer, command = 'unlet! b:emend_suggested' })
end

return M
