-- The window in which a message is written.
local panel = require('emend.panel')
local prompt = require('emend.prompt')
local suggestions = require('emend.chat.suggestions')
local text = require('emend.text')

local M = {}

local REPEAT_MS = 2000

local namespace = vim.api.nvim_create_namespace('emend.subject')
---@type { buffer: integer, mark: integer }? The selected lines, which follow edits.
local pinned
---@type string?
local sent
local sent_at = 0

---@return emend.Subject?
local function pinned_subject()
  if not (pinned and vim.api.nvim_buf_is_loaded(pinned.buffer)) then
    return nil
  end
  local found = vim.api.nvim_buf_get_extmark_by_id(pinned.buffer, namespace, pinned.mark, { details = true })
  return found[1]
    and { buffer = pinned.buffer, first = found[1], last = math.max(found[1], found[3].end_row) }
end

---@return string
local function draft()
  return vim.trim(table.concat(vim.api.nvim_buf_get_lines(M.panel:buffer(), 0, -1, false), '\n'))
end

local function send()
  if vim.fn.pumvisible() == 1 then
    vim.api.nvim_feedkeys(vim.keycode('<C-y>'), 'ni', false)
  end
  local is_repeat = draft() == sent and vim.uv.now() - sent_at < REPEAT_MS
  if draft() ~= '' and not is_repeat then
    sent, sent_at = draft(), vim.uv.now()
    prompt.send(sent, pinned_subject() or prompt.subject_at_cursor())
  end
end

M.panel = panel.new('input', '@path adds a file, / lists commands', function(buffer)
  suggestions.attach(buffer)
  vim.keymap.set('n', '<CR>', send, { buffer = buffer, desc = 'emend: send' })
  vim.keymap.set({ 'n', 'i' }, '<C-s>', send, { buffer = buffer, desc = 'emend: send' })
  vim.keymap.set('n', '<C-c>', '<Cmd>Emend cancel<CR>', { buffer = buffer, desc = 'emend: cancel' })
  -- A command such as /conversations opens another window, into which the next keys must not be typed.
  vim.api.nvim_create_autocmd('BufLeave', { buffer = buffer, command = 'stopinsert' })
end)

function M.draw()
  local subject, about = pinned_subject(), 'Message'
  if subject then
    local name = vim.fs.basename(vim.fn.bufname(subject.buffer))
    about = ('About %s:%d-%d'):format(name, subject.first + 1, subject.last + 1)
  end
  for _, window in ipairs(M.panel:windows()) do
    vim.wo[window][0].winbar = (' %s%%<%%=%%#EmendMuted#Ctrl-S sends '):format(text.literal(about))
  end
end

---@param subject? emend.Subject What the next message is about. With none, it is the cursor's line.
function M.pin(subject)
  if pinned and vim.api.nvim_buf_is_valid(pinned.buffer) then
    vim.api.nvim_buf_clear_namespace(pinned.buffer, namespace, 0, -1)
  end
  pinned = subject
    and {
      buffer = subject.buffer,
      mark = vim.api.nvim_buf_set_extmark(
        subject.buffer,
        namespace,
        subject.first,
        0,
        { end_row = subject.last }
      ),
    }
  M.draw()
end

---@param words string
function M.append(words)
  vim.api.nvim_buf_set_lines(M.panel:buffer(), draft() == '' and 0 or -1, -1, false, text.lines(words))
end

---A draft stays until the server has taken it, and what has been typed since stays for good.
---@param taken string
function M.forget(taken)
  if not (sent and vim.startswith(taken, sent)) then
    return
  end
  local written = draft()
  if vim.startswith(written, sent) then
    vim.api.nvim_buf_set_lines(M.panel:buffer(), 0, -1, false, text.lines(written:sub(#sent + 1)))
  end
  sent = nil
  M.pin(nil)
end

return M
