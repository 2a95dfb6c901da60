-- Ghost text: drawing it, keeping it in step with what is typed, and inserting it.
local M = {}

local namespace = vim.api.nvim_create_namespace('emend.ghost')

---@class emend.Spot
---@field buffer integer
---@field row integer From 0.
---@field line_count integer
---@field before string The line up to the cursor.
---@field after string

---@type { spot: emend.Spot, text: string }?
local shown
---@type fun()? Cancels the request in flight.
local cancel

---@return emend.Spot
local function here()
  local row, column = unpack(vim.api.nvim_win_get_cursor(0))
  local line = vim.api.nvim_get_current_line()
  return {
    buffer = vim.api.nvim_get_current_buf(),
    row = row - 1,
    line_count = vim.api.nvim_buf_line_count(0),
    before = line:sub(1, column),
    after = line:sub(column + 1),
  }
end

---@return boolean # Whether the user is inserting, with no completion menu open.
local function has_room()
  local blink, cmp = package.loaded['blink.cmp'], package.loaded['cmp']
  local has_menu = vim.fn.pumvisible() == 1
    or (blink and blink.is_menu_visible and blink.is_menu_visible())
    or (cmp and cmp.core and cmp.core.view:visible())
  return vim.startswith(vim.fn.mode(), 'i') and not has_menu
end

---Keys that come quickly raise no event, so this is worked out from the buffer each time.
---@return string? # What is left of the text, if the user has typed nothing but its start.
local function rest()
  local now = here()
  local made_for = shown and shown.spot
  if not shown or not made_for or not has_room() or not vim.startswith(now.before, made_for.before) then
    return nil
  end
  local typed = now.before:sub(#made_for.before + 1)
  now.before = made_for.before
  if vim.deep_equal(now, made_for) and vim.startswith(shown.text, typed) and #typed < #shown.text then
    return shown.text:sub(#typed + 1)
  end
end

---Neovim cuts a virtual line at the window's edge, so each is broken into rows.
---@param line string
---@param width integer
---@return string[]
local function rows_of(line, width)
  local rows = {}
  while vim.fn.strdisplaywidth(line) > width do
    local row = vim.fn.matchstr(line, ([[^.*\%%<%dv]]):format(width + 2))
    row = row ~= '' and row or vim.fn.strcharpart(line, 0, 1, 1)
    table.insert(rows, row)
    line = line:sub(#row + 1)
  end
  return vim.list_extend(rows, { line })
end

---Shows as many whole lines as the window has room for, and only those can be accepted.
---@param text string
local function show(text)
  M.clear()
  local spot, window = here(), vim.fn.getwininfo(vim.api.nvim_get_current_win())[1]
  local lines, below = vim.split(text, '\n', { plain = true }), {}
  for index = 2, #lines do
    local rows = rows_of(lines[index], window.width - window.textoff)
    if #below + #rows > window.height / 2 then
      text = table.concat(lines, '\n', 1, index - 1)
      break
    end
    for _, row in ipairs(rows) do
      table.insert(below, { { row, 'EmendGhost' } })
    end
  end
  local overhang = vim.fn.winline() + #below - window.height
  if overhang > 0 then
    vim.fn.winrestview({ topline = math.min(window.topline + overhang, spot.row + 1) })
  end
  vim.api.nvim_buf_set_extmark(spot.buffer, namespace, spot.row, #spot.before, {
    virt_text = { { lines[1], 'EmendGhost' } },
    virt_text_pos = 'inline',
    virt_lines = below,
    hl_mode = 'combine',
  })
  shown = { spot = spot, text = text }
end

function M.clear()
  if cancel then
    cancel()
  end
  if shown and vim.api.nvim_buf_is_valid(shown.spot.buffer) then
    vim.api.nvim_buf_clear_namespace(shown.spot.buffer, namespace, 0, -1)
  end
  shown, cancel = nil, nil
end

---@return boolean
function M.is_shown()
  return rest() ~= nil
end

---@return boolean # Whether some of the text is still to be typed, and is shown.
function M.follow()
  local text = rest()
  if text then
    show(text)
  else
    M.clear()
  end
  return text ~= nil
end

---@param client vim.lsp.Client
function M.ask(client)
  if not has_room() then
    return
  end
  local spot, tick = here(), vim.b.changedtick
  local params = vim.lsp.util.make_position_params(0, client.offset_encoding) --[[@as table]]
  params.context = { triggerKind = 2 }
  local is_wanted = true
  local _, id = client:request('textDocument/inlineCompletion' --[[@as any]], params, function(_, result)
    local item = is_wanted and result and result.items[1]
    if item and has_room() and tick == vim.b.changedtick and vim.deep_equal(spot, here()) then
      show(item.insertText)
    end
  end)
  cancel = function()
    is_wanted = false
    if id and client.requests[id] then
      client:cancel_request(id)
    end
  end
end

---Unlike other changes by the API, a paste is part of what `.` repeats. The user's own handler of pastes could change the text.
---@param text string
local function paste(text)
  local handler = vim.paste
  ---@diagnostic disable-next-line: duplicate-set-field
  vim.paste = function(lines)
    vim.api.nvim_put(lines, 'c', false, true)
    return true
  end
  local is_done, problem = pcall(vim.api.nvim_paste, text, false, -1)
  vim.paste = handler
  assert(is_done, problem)
end

---@param unit? 'word'|'line' With none, all of the text is inserted.
function M.accept(unit)
  local text = rest()
  if not text then
    return
  end
  local pattern = ({ word = [[^\_s*\(\k\+\|.\)]], line = '^\n*[^\n]*' })[unit]
  local taken = pattern and vim.fn.matchstr(text, pattern) or text
  taken = taken == '' and text or taken
  require('emend.files').as_one_undo_step(paste, taken)
  if #taken < #text then
    show(text:sub(#taken + 1))
  else
    M.clear()
  end
end

return M
