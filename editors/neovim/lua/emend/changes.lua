-- The agent's changes that are still to be reviewed: their marks, their list, and the commands on them.
local client = require('emend.client')
local hunk = require('emend.hunk')
local panel = require('emend.panel')
local state = require('emend.state').current
local text = require('emend.text')

local M = {}

local LIST_TITLE = "emend: the agent's changes"
local MAX_NOTE_WIDTH = 80

local namespace = vim.api.nvim_create_namespace('emend.changes')

---@param change emend.Change
---@param sign string
---@return string[]
local function side(change, sign)
  local lines = {}
  for _, line in ipairs(text.lines(change.diff)) do
    if vim.startswith(line, sign) then
      table.insert(lines, line:sub(2))
    end
  end
  return lines
end

---@param buffer integer
---@param file? emend.ChangedFile
local function draw(buffer, file)
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  for _, change in ipairs(file and not file.needsReload and file.hunks or {}) do
    local notes = vim.list_extend(change.kind ~= 'lines' and { change.title } or {}, change.comments)
    change.extmark = hunk.draw(buffer, namespace, {
      line = change.line,
      count = change.added,
      other = change.kind == 'lines' and side(change, '-') or {},
      note = notes[1] and '‹ ' .. text.fit(table.concat(notes, ' · '), MAX_NOTE_WIDTH),
    })
  end
end

---@return { file: emend.ChangedFile, change: emend.Change }[] # In the order of their files and lines.
local function all()
  local found = {}
  for _, file in vim.spairs(state.changes) do
    for _, change in ipairs(file.hunks) do
      table.insert(found, { file = file, change = change })
    end
  end
  return found
end

---@return vim.quickfix.entry[]
local function list_items()
  return vim.tbl_map(function(each)
    local first_line = side(each.change, '+')[1] or side(each.change, '-')[1] or ''
    local words = each.change.kind == 'lines' and vim.trim(first_line) or ''
    return {
      filename = vim.uri_to_fname(each.file.uri),
      lnum = each.change.line + 1,
      text = vim.trim(('%s  %s'):format(each.change.title, words)),
    }
  end, all())
end

---@return boolean
local function is_listed()
  return vim.fn.getqflist({ title = 0 }).title == LIST_TITLE
end

function M.list()
  if not next(state.changes) then
    return text.tell('There is no change to review')
  end
  vim.fn.setqflist({}, is_listed() and 'r' or ' ', { title = LIST_TITLE, items = list_items() })
  vim.cmd('botright copen')
end

---@param uri string A file whose changes the state has just taken in.
function M.update(uri)
  local buffer = hunk.loaded_buffer(uri)
  if buffer then
    draw(buffer, state.changes[uri])
  end
  if is_listed() then
    local items, current = list_items(), vim.fn.getqflist({ idx = 0 }).idx
    vim.fn.setqflist({}, 'r', { title = LIST_TITLE, items = items, idx = math.min(current, #items) })
  end
end

---Marks last only as long as their server.
function M.clear()
  for _, uri in ipairs(vim.tbl_keys(state.changes)) do
    state.changes[uri] = nil
    M.update(uri)
  end
end

---The server's lines lag a moment behind typing, and those that are drawn do not.
---@param file emend.ChangedFile
---@param change emend.Change
---@return integer
local function line_of(file, change)
  local buffer = hunk.loaded_buffer(file.uri)
  local drawn = buffer
    and change.extmark
    and vim.api.nvim_buf_get_extmark_by_id(buffer, namespace, change.extmark, {})
  return drawn and drawn[1] or change.line
end

---@param step 1|-1
function M.go(step)
  local window = panel.file_window() or 0
  local buffer = vim.api.nvim_win_get_buf(window)
  local name, line = vim.api.nvim_buf_get_name(buffer), vim.api.nvim_win_get_cursor(window)[1] - 1
  local places = vim.tbl_filter(function(each)
    return each.change.kind ~= 'deleted'
  end, all())
  local function is_ahead(each)
    if vim.uri_to_fname(each.file.uri) ~= name then
      return (each.file.uri > vim.uri_from_bufnr(buffer)) == (step == 1)
    end
    return (line_of(each.file, each.change) - line) * step > 0
  end
  local ordered = step == 1 and places or vim.iter(places):rev():totable()
  local found = vim.iter(ordered):find(is_ahead) or ordered[1]
  if found then
    panel.jump(found.file.uri, line_of(found.file, found.change))
    hunk.reveal_top(
      vim.uri_to_bufnr(found.file.uri),
      found.change.line == 0 and #side(found.change, '-') or 0
    )
  else
    text.tell(
      next(state.changes) and 'Only deleted files are left. :Emend changes lists them'
        or 'There is no change to review'
    )
  end
end

---@param scope string `file`, `all`, or empty for the selected lines or the cursor's.
---@param selected? emend.Subject
---@return any # The argument by which the server's commands name those changes.
function M.target(scope, selected)
  if scope == 'all' then
    return scope
  end
  if scope == '' and vim.bo.buftype == 'quickfix' and is_listed() and all()[vim.fn.line('.')] then
    return all()[vim.fn.line('.')].change.id
  end
  local window = panel.file_window() or 0
  local line = vim.api.nvim_win_get_cursor(window)[1] - 1
  local subject = selected or { buffer = vim.api.nvim_win_get_buf(window), first = line, last = line }
  local range = {
    start = { line = subject.first, character = 0 },
    ['end'] = { line = subject.last + 1, character = 0 },
  }
  return { uri = vim.uri_from_bufnr(subject.buffer), range = scope == '' and range or nil }
end

---@param target any
function M.comment(target)
  vim.ui.input({ prompt = 'Comment, for the next prompt: ' }, function(comment)
    if comment and comment ~= '' then
      client.execute('emend.comment', { target, comment })
    end
  end)
end

vim.api.nvim_create_autocmd('BufWinEnter', {
  group = vim.api.nvim_create_augroup('emend.changes', {}),
  callback = function(event)
    for uri, file in pairs(state.changes) do
      if vim.uri_to_fname(uri) == vim.api.nvim_buf_get_name(event.buf) then
        draw(event.buf, file)
      end
    end
  end,
})

return M
