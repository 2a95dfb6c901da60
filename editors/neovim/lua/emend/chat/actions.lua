-- What the chat's keys do with the line and the entry under the cursor.
local client = require('emend.client')
local panel = require('emend.panel')
local text = require('emend.text')

local M = {}

---@class emend.Cited
---@field uri string
---@field line integer
---@field hasLine boolean
---@field cited string
---@field column integer
---@field text string

---Opens the place that is cited at the cursor, or else the next or the last one on its line.
---@param otherwise function
function M.open_cited(otherwise)
  local column, window = vim.fn.col('.') - 1, vim.api.nvim_get_current_win()
  client.request('emend/places', { text = vim.api.nvim_get_current_line() }, function(places)
    ---@type emend.Cited?
    local place = vim.iter(places):find(function(cited)
      return cited.column + #cited.cited > column
    end) or places[#places]
    if window ~= vim.api.nvim_get_current_win() then
      return
    elseif place then
      panel.jump(place.uri, place.line)
    else
      otherwise()
    end
  end)
end

---@param entry? emend.Entry
function M.list_cited(entry)
  client.request('emend/places', { text = entry and (entry.output or entry.text) or '' }, function(places)
    local items = {}
    for _, place in ipairs(places) do
      if place.hasLine then
        table.insert(
          items,
          { filename = vim.uri_to_fname(place.uri), lnum = place.line + 1, text = place.text }
        )
      end
    end
    if not (entry and items[1]) then
      return text.tell('This entry names no line of a file')
    end
    vim.fn.setqflist({}, ' ', { title = 'emend: ' .. (entry.title or 'the answer'), items = items })
    vim.cmd('botright copen')
  end)
end

---@param entry? emend.Entry
function M.open_output(entry)
  if entry and entry.outputUri then
    panel.jump(entry.outputUri, 0)
  elseif entry and entry.output then
    vim.cmd('botright new')
    vim.bo.buftype, vim.bo.bufhidden = 'nofile', 'wipe'
    vim.api.nvim_buf_set_lines(0, 0, -1, false, text.lines(entry.output))
  else
    text.tell('This entry has no output')
  end
end

---@param entry? emend.Entry
---@param row integer The cursor's row in the entry.
---@return string[]? # The code block at that row, or else the next or the last one. Without any, the user is told.
local function code_at(entry, row)
  local blocks = entry and entry.blocks or {}
  local block = vim.iter(blocks):find(function(each)
    return each.last_row >= row
  end) or blocks[#blocks]
  return block and block.lines or text.tell('This entry has no code block')
end

---@param entry? emend.Entry
---@param row integer
function M.yank_code(entry, row)
  local lines = code_at(entry, row)
  if lines then
    vim.fn.setreg(vim.v.register, lines, 'l')
    text.tell(('Yanked %d line%s'):format(#lines, #lines == 1 and '' or 's'))
  end
end

---Puts the code below the cursor of the user's file.
---@param entry? emend.Entry
---@param row integer
function M.put_code(entry, row)
  local lines, window = code_at(entry, row), panel.file_window()
  if lines and not window then
    text.tell('Open the file to put it in')
  elseif lines and window then
    vim.api.nvim_set_current_win(window)
    vim.api.nvim_put(lines, 'l', true, false)
  end
end

return M
