-- Drawing a hunk at the code. One side of it is in the buffer, and the other is shown as virtual lines.
local M = {}

---Comparing more words than this would hold up typing.
local MAX_WORDS = 3000

---@class emend.Look
---@field sign string
---@field sign_group string
---@field line string
---@field word string

---@type table<string, emend.Look>
local LOOKS = {
  added = { sign = '+', sign_group = 'EmendAdded', line = 'EmendAddedLine', word = 'EmendAddedWord' },
  removed = { sign = '-', sign_group = 'EmendRemoved', line = 'EmendRemovedLine', word = 'EmendRemovedWord' },
}

---@class emend.Word
---@field text string
---@field row integer From 1.
---@field first integer Its first byte, from 0.

---@param lines string[]
---@return emend.Word[]
local function words_of(lines)
  local words = {}
  for row, line in ipairs(lines) do
    local at = 1
    while at <= #line and #words <= MAX_WORDS do
      local word = line:match('^[%w_\128-\255]+', at) or line:match('^%s+', at) or line:sub(at, at)
      table.insert(words, { text = word, row = row, first = at - 1 })
      at = at + #word
    end
  end
  return words
end

---@param one string[]
---@param other string[]
---@return emend.Word[] # The words of `one` that differ.
---@return emend.Word[] # Those of `other`.
local function changed_words(one, other)
  local sides, changed = { words_of(one), words_of(other) }, { {}, {} }
  if not (one[1] and other[1]) or #sides[1] > MAX_WORDS or #sides[2] > MAX_WORDS then
    return {}, {}
  end
  local texts = vim.tbl_map(function(words)
    local lines = vim.tbl_map(function(word)
      return word.text .. '\n'
    end, words)
    return table.concat(lines)
  end, sides)
  local differences = require('emend.text').differences(texts[1], texts[2])
  for _, difference in ipairs(differences) do
    vim.list_extend(changed[1], sides[1], difference[1], difference[1] + difference[2] - 1)
    vim.list_extend(changed[2], sides[2], difference[3], difference[3] + difference[4] - 1)
  end
  return changed[1], changed[2]
end

---@param lines string[]
---@param words emend.Word[]
---@param look emend.Look
---@param tab string
---@return [string, string][][]
local function virtual_lines(lines, words, look, tab)
  local rows, next_word = {}, 1
  for row, line in ipairs(lines) do
    local chunks, done = {}, 0
    local function add(last, group)
      table.insert(chunks, { (line:sub(done + 1, last):gsub('\t', tab)), group })
      done = last
    end
    while words[next_word] and words[next_word].row == row do
      local word = words[next_word]
      add(word.first, look.line)
      add(word.first + #word.text, look.word)
      next_word = next_word + 1
    end
    add(#line, look.line)
    table.insert(chunks, { (' '):rep(vim.o.columns), look.line })
    table.insert(rows, chunks)
  end
  return rows
end

---Neovim shows lines above the first one only if the view is scrolled up to them.
---@param buffer integer
---@param count integer
function M.reveal_top(buffer, count)
  for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
    vim.api.nvim_win_call(window, function()
      if vim.fn.line('w0') == 1 then
        vim.fn.winrestview({ topfill = math.min(count, math.floor(vim.fn.winheight(0) / 2)) })
      end
    end)
  end
end

---@class emend.Drawing
---@field line integer The first of the hunk's lines in the buffer, from 0.
---@field count integer How many lines it has there.
---@field other string[] The lines of its other side.
---@field is_proposal? boolean Whether the buffer has the old side, and not the new one.
---@field note? string

---@param buffer integer
---@param namespace integer
---@param hunk emend.Drawing
---@return integer # An extmark that stays on the hunk's first line.
function M.draw(buffer, namespace, hunk)
  local own_look = hunk.is_proposal and LOOKS.removed or LOOKS.added
  local other_look = hunk.is_proposal and LOOKS.added or LOOKS.removed
  local last_line = vim.api.nvim_buf_line_count(buffer) - 1
  local function mark(line, column, look)
    look.strict = false
    return vim.api.nvim_buf_set_extmark(buffer, namespace, math.min(line, last_line), column, look)
  end

  local own = vim.api.nvim_buf_get_lines(buffer, hunk.line, hunk.line + hunk.count, false)
  local own_words, other_words = changed_words(own, hunk.other)
  local sign = own[1] and own_look or other_look
  local end_row = hunk.line + math.max(#own, 1) - 1
  local first =
    mark(hunk.line, 0, { end_row = end_row, sign_text = sign.sign, sign_hl_group = sign.sign_group })
  if own[1] then
    mark(hunk.line, 0, { end_row = end_row + 1, hl_group = own_look.line, hl_eol = true, priority = 10 })
  end
  for _, word in ipairs(own_words) do
    local look = { end_col = word.first + #word.text, hl_group = own_look.word, priority = 11 }
    mark(hunk.line + word.row - 1, word.first, look)
  end
  if hunk.note then
    mark(hunk.line, 0, { virt_text = { { hunk.note, 'EmendBusy' } } })
  end

  -- As in a diff, the old lines come before the new ones.
  local place = hunk.is_proposal and hunk.line + #own or hunk.line
  local is_below = place > last_line or (hunk.is_proposal and place > 0)
  local rows = virtual_lines(hunk.other, other_words, other_look, (' '):rep(vim.bo[buffer].tabstop))
  if rows[1] then
    mark(is_below and place - 1 or place, 0, { virt_lines = rows, virt_lines_above = not is_below })
  end
  if rows[1] and place == 0 then
    M.reveal_top(buffer, #rows)
  end
  return first
end

---@param diff string In the unified form, with its `@@` lines.
---@return emend.Drawing[]
function M.of_proposal(diff)
  local hunks, line, open = {}, 0, nil
  for row in vim.gsplit(diff, '\n', { plain = true }) do
    local start, count = row:match('^@@ %-(%d+),(%d+)')
    local sign = row:sub(1, 1)
    if start then
      line, open = tonumber(start) - (count == '0' and 0 or 1), nil
    elseif sign == ' ' then
      line, open = line + 1, nil
    elseif sign == '-' or sign == '+' then
      if not open then
        open = { line = line, count = 0, other = {}, is_proposal = true }
        table.insert(hunks, open)
      end
      if sign == '-' then
        line, open.count = line + 1, open.count + 1
      else
        table.insert(open.other, row:sub(2))
      end
    end
  end
  return hunks
end

---@param uri string
---@return integer? # Its buffer, if that is loaded. Asking Neovim by the URI would make one.
function M.loaded_buffer(uri)
  local name = vim.uri_to_fname(uri)
  return vim.iter(vim.api.nvim_list_bufs()):find(function(buffer)
    return vim.api.nvim_buf_is_loaded(buffer) and vim.api.nvim_buf_get_name(buffer) == name
  end)
end

return M
