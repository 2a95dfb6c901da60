-- The chat: the conversation, above a window to write in.
local client = require('emend.client')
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

local function toggle_entry()
  local line = vim.fn.line('.')
  local entry = owners[line]
  while entry and owners[line - 1] == entry do
    line = line - 1
  end
  if entry then
    entry.is_expanded, entry.rows = not entry.is_expanded, nil
    M.draw()
    vim.fn.cursor(line, 1)
  end
end

local function open_entry()
  local entry = owners[vim.fn.line('.')]
  if entry and entry.uri then
    panel.jump(entry.uri, entry.line or 0)
  else
    toggle_entry()
  end
end

local chat = panel.new('chat', 'za expands, Enter opens, q closes', function(buffer)
  vim.bo[buffer].tabstop = 1
  -- Some builds of Neovim come without its parsers.
  pcall(vim.treesitter.start, buffer, 'markdown')
  for key, action in pairs({
    ['<CR>'] = open_entry,
    za = toggle_entry,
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
  vim.iter(following):each(scroll_to_end)
  for _, window in ipairs(windows) do
    vim.wo[window][0].winbar = heading()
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

---@param words string A prompt that a rewind has taken back.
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
