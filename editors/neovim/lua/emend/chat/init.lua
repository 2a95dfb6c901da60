-- The chat: the conversation, above a window to write in.
local actions = require('emend.chat.actions')
local attachments = require('emend.attachments')
local client = require('emend.client')
local colours = require('emend.chat.colours')
local input = require('emend.chat.input')
local options = require('emend.options')
local panel = require('emend.panel')
local state = require('emend.state').current
local text = require('emend.text')
local transcript = require('emend.chat.transcript')

local M = {}

local INPUT_HEIGHT = 4

---@type table<integer, emend.Entry>
local owners = {}

---@return emend.Entry? # The entry at the cursor.
---@return integer # The cursor's row in it.
local function entry_at_cursor()
  local first = vim.fn.line('.')
  local entry = owners[first]
  while entry and owners[first - 1] == entry do
    first = first - 1
  end
  return entry, vim.fn.line('.') - first + 1
end

local function toggle_entry()
  local entry, row = entry_at_cursor()
  if entry then
    local first = vim.fn.line('.') - row + 1
    entry.is_expanded, entry.rows = not entry.is_expanded, nil
    M.draw()
    vim.fn.cursor(first, 1)
  end
end

local function open_entry()
  local entry, row = entry_at_cursor()
  if entry and entry.uri then
    panel.jump(entry.uri, entry.line or 0)
  elseif entry and entry.type == 'call' and row == 1 and entry.output or not state.status then
    toggle_entry()
  else
    actions.open_cited(toggle_entry)
  end
end

---@param act fun(entry: emend.Entry?, row: integer)
---@return function
local function on_entry(act)
  return function()
    act(entry_at_cursor())
  end
end

local chat = panel.new('chat', 'za expands, Enter opens', function(buffer)
  vim.bo[buffer].tabstop = 1
  -- Some builds of Neovim come without its parsers.
  pcall(vim.treesitter.start, buffer, 'markdown')
  for key, action in pairs({
    ['<CR>'] = open_entry,
    za = toggle_entry,
    go = on_entry(actions.open_output),
    gq = on_entry(actions.list_cited),
    gy = on_entry(actions.yank_code),
    gp = on_entry(actions.put_code),
    i = '<Cmd>Emend chat<CR>',
    q = '<Cmd>Emend toggle<CR>',
    ['<C-c>'] = '<Cmd>Emend cancel<CR>',
  }) do
    vim.keymap.set('n', key, action, { buffer = buffer, nowait = true })
  end
end)

---@return boolean
function M.is_visible()
  return chat:window() ~= nil
end

---A window follows the stream for as long as its cursor is on the last line.
---@param window? integer
---@return boolean
function M.is_following(window)
  window = window or chat:window()
  return window ~= nil and vim.fn.line('.', window) == vim.fn.line('$', window)
end

---@return string
local function heading()
  local usage, status = state.usage, state.status and text.describe_status(state.status) or 'not running'
  local has_use = usage and usage.inWindow > 0 and usage.window > 0
  local use = usage and has_use and ('%d%%%% full '):format(100 * usage.inWindow / usage.window) or ''
  return (' emend %%#EmendMuted#%%<%s %%=%s'):format(text.literal(status), use)
end

---@param window integer
local function scroll_to_end(window)
  local buffer = vim.api.nvim_win_get_buf(window)
  local last = vim.api.nvim_buf_line_count(buffer)
  vim.api.nvim_win_set_cursor(window, { last, #vim.api.nvim_buf_get_lines(buffer, -2, -1, true)[1] })
end

function M.draw()
  local windows = chat:windows()
  if not windows[1] then
    return
  end
  local following = vim.tbl_filter(M.is_following, windows)
  local rows
  rows, owners = transcript.render(state)
  chat:draw(rows)
  for _, entry in ipairs(state.entries) do
    for _, block in ipairs(entry.blocks or {}) do
      if block.lines[1] and not block.is_coloured then
        block.is_coloured = true
        colours.add(chat:buffer(), block.language)
      end
    end
  end
  vim.iter(following):each(scroll_to_end)
  for _, window in ipairs(windows) do
    vim.wo[window][0].winbar = heading()
    -- One colour for a whole block would hide those of its syntax.
    vim.wo[window][0].winhighlight = '@markup.raw.block.markdown:EmendCode'
  end
  input.draw()
end

---Opens the chat, and leaves the cursor where it is.
function M.show()
  local settings = options.get()
  local width = settings.chat_width < 1 and settings.chat_width * vim.o.columns or settings.chat_width
  local window = chat:window()
    or chat:open({ split = settings.chat_side, win = -1, width = math.max(1, math.floor(width)) })
  if not window then
    return
  end
  if not input.panel:window() then
    input.panel:open({ split = 'below', win = window, height = INPUT_HEIGHT })
  end
  M.draw()
  scroll_to_end(window)
end

---@param subject? emend.Subject
function M.enter(subject)
  if not client.start() then
    return
  end
  M.show()
  input.pin(subject)
  local window = input.panel:window()
  if window then
    vim.api.nvim_set_current_win(window)
    vim.fn.cursor(vim.fn.line('$'), 1)
    vim.cmd.startinsert({ bang = true })
  end
end

local function hide()
  panel.close(input.panel:window())
  panel.close(chat:window())
end

function M.toggle()
  if M.is_visible() then
    hide()
  else
    M.show()
  end
end

---@param words string
function M.on_prompt(words)
  input.forget(words)
  if options.get().auto_chat or M.is_visible() then
    M.show()
  end
end

function M.paste_picture()
  local path = attachments.save_clipboard_picture()
  if path then
    input.append(path)
    M.show()
  end
end

---@param words string A prompt that has been taken back.
function M.give_back(words)
  input.append(words)
  M.show()
end

vim.api.nvim_create_autocmd('WinClosed', {
  group = vim.api.nvim_create_augroup('emend.chat', {}),
  desc = "The chat's two windows close together",
  callback = function(event)
    local closed = tonumber(event.match)
    if closed == chat:window() or closed == input.panel:window() then
      local both = { chat:window(), input.panel:window() }
      vim.schedule(function()
        vim.iter(pairs(both)):each(function(_, window)
          panel.close(window)
        end)
      end)
    end
  end,
})

return M
