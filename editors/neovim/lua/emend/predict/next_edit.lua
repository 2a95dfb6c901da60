-- The next edit: drawing it as a small diff, going to it, and applying it.
local M = {}

---@type any Neovim's types know only the standard methods.
local METHOD = 'textDocument/copilotInlineEdit'

local namespace = vim.api.nvim_create_namespace('emend.next_edit')
local pointers = vim.api.nvim_create_namespace('emend.next_edit.pointer')

---@class emend.NextEdit
---@field buffer integer
---@field version integer The buffer's version for which it was made. Unlike |b:changedtick|, a write leaves it alone.
---@field first integer[] The row and the byte where the old text starts, both from 0.
---@field last integer[]
---@field lines string[] The new text.
---@field apply fun()

---@type emend.NextEdit?
local shown
---@type integer? The buffer in which a line points to the edit.
local pointing_in
---@type table? Where the key was pressed, if that was before there was an offer.
local pressed_in
---How many requests have been made. The server gives up on all but the latest.
local requests = 0

---@param buffer integer
---@param row integer
---@return string
local function line_at(buffer, row)
  return vim.api.nvim_buf_get_lines(buffer, row, row + 1, false)[1] or ''
end

local function clear_pointer()
  if pointing_in and vim.api.nvim_buf_is_valid(pointing_in) then
    vim.api.nvim_buf_clear_namespace(pointing_in, pointers, 0, -1)
  end
  pointing_in = nil
end

function M.clear()
  if shown and vim.api.nvim_buf_is_valid(shown.buffer) then
    vim.api.nvim_buf_clear_namespace(shown.buffer, namespace, 0, -1)
  end
  clear_pointer()
  shown = nil
end

---@return boolean
function M.is_shown()
  return shown ~= nil
    and vim.api.nvim_buf_is_loaded(shown.buffer)
    and vim.lsp.util.buf_versions[shown.buffer] == shown.version
end

function M.clear_if_outdated()
  if not M.is_shown() then
    M.clear()
  end
end

---@param edit emend.NextEdit
local function draw(edit)
  local first, last = edit.first, edit.last
  local function mark(at, look)
    vim.api.nvim_buf_set_extmark(
      edit.buffer,
      namespace,
      at[1],
      at[2],
      vim.tbl_extend('keep', look, { strict = false })
    )
  end
  mark(first, { end_row = last[1], end_col = last[2], hl_group = 'EmendNextEditOld' })
  if #edit.lines == 1 then
    mark(last, { virt_text = { { edit.lines[1], 'EmendNextEditNew' } }, virt_text_pos = 'inline' })
    return
  end
  -- Several lines are shown as they will be, below those that they replace.
  local lines = vim.tbl_map(function(line)
    return { { line, 'EmendNextEditNew' } }
  end, edit.lines)
  table.insert(lines[1], 1, { line_at(edit.buffer, first[1]):sub(1, first[2]), 'EmendMuted' })
  table.insert(lines[#lines], { line_at(edit.buffer, last[1]):sub(last[2] + 1), 'EmendMuted' })
  -- New lines that only come before or after the old one need no copy of it.
  local is_insertion = vim.deep_equal(first, last)
  local is_above = is_insertion and vim.trim(edit.lines[#edit.lines] .. lines[1][1][1]) == ''
  if is_above then
    table.remove(lines)
  elseif is_insertion and edit.lines[1] == '' and lines[#lines][2][1] == '' then
    table.remove(lines, 1)
  end
  mark(last, { virt_lines = lines, virt_lines_above = is_above })
end

---@param edit emend.NextEdit
local function point_to(edit)
  local row = edit.first[1] + 1
  local words
  if edit.buffer ~= vim.api.nvim_get_current_buf() then
    words = ('→ next edit in %s:%d'):format(vim.fn.fnamemodify(vim.fn.bufname(edit.buffer), ':~:.'), row)
  elseif row < vim.fn.line('w0') or row > vim.fn.line('w$') or vim.fn.foldclosed(row) ~= -1 then
    words = ('%s next edit at line %d'):format(row < vim.fn.line('.') and '↑' or '↓', row)
  else
    return
  end
  pointing_in = vim.api.nvim_get_current_buf()
  local mark = { virt_text = { { ' ' .. words, 'EmendMuted' } } }
  vim.api.nvim_buf_set_extmark(0, pointers, vim.fn.line('.') - 1, 0, mark)
end

---Keeps the line that points to an edit out of view at the cursor.
function M.move_pointer()
  clear_pointer()
  if shown and M.is_shown() and vim.bo.buftype == '' then
    point_to(shown)
  end
end

---@param edit { text: string, range: lsp.Range, textDocument: lsp.VersionedTextDocumentIdentifier }
---@param encoding 'utf-8'|'utf-16'|'utf-32'
local function show(edit, encoding)
  local buffer = vim.uri_to_bufnr(edit.textDocument.uri)
  if vim.lsp.util.buf_versions[buffer] ~= edit.textDocument.version or not vim.bo[buffer].modifiable then
    return
  end
  local function place(position)
    local line = line_at(buffer, position.line)
    return { position.line, vim.str_byteindex(line, encoding, position.character, false) }
  end
  local new_text = edit.text:gsub('\r\n', '\n')
  shown = {
    buffer = buffer,
    version = edit.textDocument.version,
    first = place(edit.range.start),
    last = place(edit.range['end']),
    lines = vim.split(new_text, '\n', { plain = true }),
    apply = function()
      vim.lsp.util.apply_text_edits({ { range = edit.range, newText = new_text } }, buffer, encoding)
    end,
  }
  draw(shown)
  point_to(shown)
end

---@param edit emend.NextEdit
local function go_to(edit)
  clear_pointer()
  vim.cmd("normal! m'")
  local window = edit.buffer == vim.api.nvim_get_current_buf() and 0 or vim.fn.bufwinid(edit.buffer)
  if window == -1 then
    vim.cmd('hide buffer ' .. edit.buffer)
  else
    vim.api.nvim_set_current_win(window)
  end
  vim.api.nvim_win_set_cursor(0, { math.min(edit.first[1] + 1, vim.fn.line('$')), edit.first[2] })
  vim.cmd('normal! zv')
end

---@return table # All that must stay the same for a jump to be what the user still expects.
local function situation()
  return { vim.api.nvim_get_current_win(), vim.b.changedtick, vim.fn.getcurpos(), vim.fn.mode(true) }
end

local function answer_early_key()
  local is_expected = vim.deep_equal(pressed_in, situation())
  pressed_in = nil
  if is_expected and shown and M.is_shown() then
    go_to(shown)
  elseif is_expected then
    require('emend.text').tell('There is no next edit')
  end
end

---@param client vim.lsp.Client
function M.ask(client)
  local buffer = vim.api.nvim_get_current_buf()
  local version = vim.lsp.util.buf_versions[buffer]
  local params = vim.lsp.util.make_position_params(0, client.offset_encoding) --[[@as table]]
  requests = requests + 1
  local number = requests
  client:request(METHOD, params, function(_, result)
    local is_current = number == requests
      and buffer == vim.api.nvim_get_current_buf()
      and version == vim.lsp.util.buf_versions[buffer]
    if result and is_current and not vim.fn.mode():find('^[iR]') then
      M.clear()
      if result.edits[1] then
        show(result.edits[1], client.offset_encoding)
      end
      answer_early_key()
    end
  end)
end

---The key can come sooner than the offer. It then only goes there, as an edit that the user has not seen is never applied.
local function find_and_go()
  local client = vim.lsp.get_clients({ name = 'emend', bufnr = 0 })[1]
  pressed_in = situation()
  if client then
    M.ask(client)
  else
    answer_early_key()
  end
end

---Goes to the edit, and applies it if the cursor is on it already.
function M.go_or_apply()
  local edit, row = M.is_shown() and shown, vim.fn.line('.') - 1
  if not edit then
    find_and_go()
  elseif edit.buffer == vim.api.nvim_get_current_buf() and row >= edit.first[1] and row <= edit.last[1] then
    M.clear()
    require('emend.files').as_one_undo_step(edit.apply)
  else
    go_to(edit)
  end
end

return M
