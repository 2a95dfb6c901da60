-- The window in which a message is written.
local client = require('emend.client')
local panel = require('emend.panel')
local prompt = require('emend.prompt')
local state = require('emend.state').current
local suggestions = require('emend.chat.suggestions')
local text = require('emend.text')

local M = {}

local REPEAT_MS = 2000
local MAX_HISTORY = 200

local namespace = vim.api.nvim_create_namespace('emend.subject')
---@type { buffer: integer, mark: integer }? The selected lines, which follow edits.
local pinned
---@type string?
local sent
local sent_at = 0
---@type string[] The prompts of this session, the latest last.
local history = {}
---@type { index: integer, text: string }? The earlier prompt that the window shows.
local recalled
---@type string? The draft that the server has stored. It is set once that has been fetched.
local stored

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

---@param command? string
local function send(command)
  if vim.fn.pumvisible() == 1 then
    vim.api.nvim_feedkeys(vim.keycode('<C-y>'), 'ni', false)
  end
  local words = draft()
  if words == '/mode' or words == '/model' then
    vim.api.nvim_buf_set_lines(M.panel:buffer(), 0, -1, false, {})
    vim.cmd.stopinsert()
    return vim.schedule(function()
      vim.cmd.Emend(words:sub(2))
    end)
  end
  if words ~= '' and not (words == sent and vim.uv.now() - sent_at < REPEAT_MS) then
    sent, sent_at = words, vim.uv.now()
    prompt.send(sent, pinned_subject() or prompt.subject_at_cursor(), command)
  end
end

---Shows an earlier or a later prompt, unless the window has text of the user's own.
---@param step 1|-1
---@return boolean
local function recall(step)
  local is_recalled = recalled ~= nil and draft() == vim.trim(recalled.text)
  local is_at_edge = vim.fn.line('.') == (step < 0 and 1 or vim.fn.line('$'))
  if vim.fn.pumvisible() == 1 or not is_at_edge or not (is_recalled or draft() == '') then
    return false
  end
  local index =
    math.min(math.max((recalled and is_recalled and recalled.index or #history + 1) + step, 1), #history + 1)
  recalled = { index = index, text = history[index] or '' }
  vim.b.emend_suggested = recalled.text
  vim.api.nvim_buf_set_lines(0, 0, -1, false, text.lines(recalled.text))
  vim.fn.cursor(step < 0 and 1 or vim.fn.line('$'), vim.v.maxcol)
  return true
end

---@param waits? boolean Whether Neovim is about to exit, so that the server must have it first.
local function store_draft(waits)
  local server = state.status and client.get()
  if server and stored and draft() ~= stored then
    stored = draft()
    if waits then
      ---@diagnostic disable-next-line: param-type-mismatch
      server:request_sync('emend/draft', { text = stored })
    else
      client.request('emend/draft', { text = stored }, function() end)
    end
  end
end

M.panel = panel.new('input', '@ attaches, / commands', function(buffer)
  suggestions.attach(buffer)
  vim.keymap.set('n', '<CR>', send, { buffer = buffer, desc = 'emend: send' })
  vim.keymap.set({ 'n', 'i' }, '<C-s>', send, { buffer = buffer, desc = 'emend: send' })
  vim.keymap.set({ 'n', 'i' }, '<M-s>', function()
    send('emend.interrupt')
  end, { buffer = buffer, desc = 'emend: cancel the run and send' })
  for key, step in pairs({ ['<Up>'] = -1, ['<Down>'] = 1 }) do
    vim.keymap.set({ 'n', 'i' }, key, function()
      if not recall(step) then
        vim.api.nvim_feedkeys(vim.keycode(key), 'ni', false)
      end
    end, { buffer = buffer, desc = 'emend: recall a prompt' })
  end
  vim.keymap.set(
    { 'n', 'i' },
    '<M-v>',
    '<Cmd>Emend picture<CR>',
    { buffer = buffer, desc = 'emend: paste a picture' }
  )
  vim.api.nvim_create_autocmd({ 'InsertLeave', 'CursorHold', 'CursorHoldI' }, {
    buffer = buffer,
    callback = function()
      store_draft()
    end,
  })
  client.request('emend/draft', vim.empty_dict(), function(earlier)
    if not stored and earlier ~= '' then
      M.append(earlier)
    end
    stored = earlier
  end)
  vim.keymap.set('n', '<C-c>', '<Cmd>Emend cancel<CR>', { buffer = buffer, desc = 'emend: cancel' })
  -- A command such as /conversations opens another window, into which the next keys must not be typed.
  vim.api.nvim_create_autocmd('BufLeave', { buffer = buffer, command = 'stopinsert' })
end)

vim.api.nvim_create_autocmd('ExitPre', {
  group = vim.api.nvim_create_augroup('emend.input', {}),
  desc = 'A draft is kept for the next time',
  callback = function()
    store_draft(true)
  end,
})

---@param words string
function M.remember(words)
  if history[#history] ~= words then
    table.insert(history, words)
  end
  history = vim.list_slice(history, math.max(1, #history - MAX_HISTORY + 1))
end

function M.draw()
  local spent = text.describe_spending(state.usage)
  local subject, about = pinned_subject(), 'Message' .. spent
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
  store_draft()
  M.pin(nil)
end

return M
