-- The conversation as rows. Those that are not Markdown start with a tab, which makes them a code block.
local panel = require('emend.panel')
local text = require('emend.text')

local M = {}

local SHOWN_DIFF_LINES = 8
local SHOWN_OUTPUT_LINES = 8
local SHOWN_THOUGHT_WIDTH = 60
local BLANK = { text = '' }

local CALL_SIGNS = {
  running = { '…', 'EmendBusy' },
  done = { '✓', 'EmendDone' },
  failed = { '✗', 'EmendError' },
  rejected = { '✗', 'EmendWarning' },
  cancelled = { '✗', 'EmendMuted' },
}
local TODO_SIGNS = {
  pending = { '○', 'EmendMuted' },
  in_progress = { '●', 'EmendBusy' },
  completed = { '✓', 'EmendDone' },
}
local NOTICE_GROUPS = { info = 'EmendMuted', warning = 'EmendWarning', error = 'EmendError' }

---@param sign? string[] A character and its highlight group.
---@param words string
---@return emend.Row
local function signed(sign, words)
  sign = sign or CALL_SIGNS.running
  local line, sign_end = ('\t%s %s'):format(sign[1], (words:gsub('\n', ' '))), 1 + #sign[1]
  return { text = line, marks = { { 1, sign_end, sign[2] }, { sign_end, #line, 'EmendCall' } } }
end

---@param words string
---@param group string
---@return emend.Row[]
local function aside(words, group)
  return vim.tbl_map(function(line)
    return panel.row('\t' .. line, group)
  end, text.lines(words))
end

---@class emend.Block
---@field language string
---@field lines string[]
---@field last_row integer
---@field is_coloured? boolean

---@param words string
---@return emend.Row[] # With any open code fence closed, or it would swallow what follows.
---@return emend.Block[]
local function markdown(words)
  local rows, blocks, fence, margin = {}, {}, nil, ''
  for _, line in ipairs(text.lines(words)) do
    table.insert(rows, panel.row(line))
    local found = line:match('^%s*(```+)') or line:match('^%s*(~~~+)')
    if not fence then
      fence, margin = found, line:match('^%s*')
      blocks[#blocks + 1] = found
        and { language = line:match('(%S*)%s*$'):sub(#found + 1), lines = {}, last_row = #rows }
    elseif found and vim.startswith(found, fence) and vim.trim(line) == found then
      fence, blocks[#blocks].last_row = nil, #rows
    else
      table.insert(blocks[#blocks].lines, (line:gsub('^' .. margin, '')))
    end
  end
  return vim.list_extend(rows, { fence and panel.row(fence) }), blocks
end

---@type table<string, fun(entry: emend.Entry): emend.Row[]>
local drawers = {}

function drawers.prompt(entry)
  local rows = vim.list_extend({ panel.row('You', 'EmendUser') }, (markdown(entry.text)))
  for _, row in ipairs(rows) do
    row.background = 'EmendPrompt'
  end
  return rows
end

function drawers.text(entry)
  local rows
  rows, entry.blocks = markdown(entry.text)
  return rows
end

function drawers.reasoning(entry)
  -- The end is shown, as that is what advances.
  local ending = vim.fn.strcharpart(entry.text, vim.fn.strchars(entry.text) - SHOWN_THOUGHT_WIDTH + 2)
  local brief = (#ending < #entry.text and '…' or '') .. text.fit(ending, SHOWN_THOUGHT_WIDTH)
  return aside(entry.is_expanded and entry.text or 'Thought: ' .. brief, 'EmendMuted')
end

function drawers.notice(entry)
  return aside(entry.text, NOTICE_GROUPS[entry.level] or 'EmendMuted')
end

---@param entry emend.Entry
---@return emend.Row[] # All of a command's output, or else its failures, or its end while it runs.
local function output_rows(entry)
  local is_cut_short = entry.state == 'running' or entry.state == 'cancelled'
  local lines = text.lines((entry.is_expanded or is_cut_short) and entry.output or entry.failures or '')
  local rows = {}
  -- A cancelled command's first line says only that.
  local first = entry.state == 'cancelled' and 2 or 1
  for index = entry.is_expanded and 1 or math.max(#lines - SHOWN_OUTPUT_LINES + 1, first), #lines do
    table.insert(rows, panel.row('\t  ' .. lines[index], 'EmendMuted'))
  end
  if entry.state == 'failed' and rows[1] or entry.outputUri then
    table.insert(rows, panel.row('\t  go opens all, gq lists its places', 'EmendBusy'))
  end
  return rows
end

function drawers.call(entry)
  local lines = text.lines(entry.diff or '')
  if not entry.is_expanded then
    lines = vim.tbl_filter(function(line)
      return line:find('^[+-]') ~= nil
    end, lines)
  end
  local shown = entry.is_expanded and #lines or math.min(#lines, SHOWN_DIFF_LINES)
  local mode = entry.executionMode and (' (%s)'):format(entry.executionMode) or ''
  local time = entry.seconds and (' · %d s'):format(entry.seconds) or ''
  local rows = { signed(CALL_SIGNS[entry.state], entry.title .. mode .. time) }
  for index = 1, shown do
    table.insert(rows, panel.diff_row(lines[index], '\t  '))
  end
  if shown < #lines then
    table.insert(rows, panel.row(('\t  %d more: za shows them'):format(#lines - shown), 'EmendMuted'))
  end
  vim.list_extend(rows, output_rows(entry))
  if entry.note then
    table.insert(rows, BLANK)
    vim.list_extend(rows, (markdown(entry.note)))
    table.insert(rows, BLANK)
  end
  return rows
end

---@param entry? emend.Entry
---@return boolean
local function is_aside(entry)
  return entry ~= nil and entry.type ~= 'text' and entry.type ~= 'prompt'
end

---@param state emend.State
---@return emend.Row[] rows
---@return table<integer, emend.Entry> owners The entry of each row that has one.
function M.render(state)
  local rows, owners = {}, {}
  local function separate()
    rows[#rows + 1] = rows[1] and rows[#rows] ~= BLANK and BLANK or nil
  end
  for index, entry in ipairs(state.entries) do
    if not (is_aside(entry) and is_aside(state.entries[index - 1])) then
      separate()
    end
    entry.rows = entry.rows or drawers[entry.type](entry)
    for _, row in ipairs(entry.rows) do
      table.insert(rows, row)
      owners[#rows] = entry
    end
  end
  if state.todos[1] then
    separate()
  end
  for _, todo in ipairs(state.todos) do
    table.insert(rows, signed(TODO_SIGNS[todo.status], todo.content))
  end
  if state.background[1] then
    separate()
  end
  for _, title in ipairs(state.background) do
    table.insert(rows, signed(CALL_SIGNS.running, title))
  end
  if state.step then
    separate()
    table.insert(rows, panel.row('\t' .. state.step, state.approvals[1] and 'EmendWarning' or 'EmendBusy'))
  end
  if not rows[1] then
    rows =
      aside('Ask for a change or an explanation below.\n@path adds a file. See :help emend', 'EmendMuted')
  end
  return rows, owners
end

return M
