if vim.g.loaded_emend then
  return
end
vim.g.loaded_emend = true

if vim.fn.has('nvim-0.11') == 0 then
  vim.notify('emend needs Neovim 0.11 or later', vim.log.levels.WARN)
  return
end

vim.api.nvim_create_user_command('Emend', function(invocation)
  require('emend.commands').run(invocation)
end, {
  desc = 'Prompt the coding agent, or give it a command',
  nargs = '*',
  range = true,
  complete = function(word, line, column)
    return require('emend.completion').complete(word, line:sub(1, column))
  end,
})

vim.keymap.set({ 'n', 'x' }, '<Plug>(emend-prompt)', ':Emend prompt ', { desc = 'emend: prompt' })
vim.keymap.set({ 'n', 'x' }, '<Plug>(emend-edit)', ':Emend edit<CR>', { silent = true, desc = 'emend: edit' })
vim.keymap.set('x', '<Plug>(emend-chat)', ':Emend chat<CR>', { silent = true, desc = 'emend: chat' })
for _, name in ipairs({ 'keep', 'revert', 'comment' }) do
  local plug, words = ('<Plug>(emend-%s'):format(name), 'Emend ' .. name
  vim.keymap.set(
    { 'n', 'x' },
    plug .. ')',
    (':%s<CR>'):format(words),
    { silent = true, desc = 'emend: ' .. name }
  )
  for _, scope in ipairs({ 'file', 'all' }) do
    local desc = ('emend: %s %s'):format(name, scope)
    vim.keymap.set(
      'n',
      ('%s-%s)'):format(plug, scope),
      ('<Cmd>%s %s<CR>'):format(words, scope),
      { desc = desc }
    )
  end
end
local plain =
  'chat toggle fix review allow reject cancel diff undo redo rewind changes next previous send-comments withdraw conversations next-edit predictions finish'
for name in plain:gmatch('%S+') do
  vim.keymap.set('n', ('<Plug>(emend-%s)'):format(name), ('<Cmd>Emend %s<CR>'):format(name), {
    desc = 'emend: ' .. name,
  })
end
vim.keymap.set(
  'n',
  '<Plug>(emend-next-edit-all)',
  '<Cmd>Emend next-edit all<CR>',
  { desc = 'emend: next-edit all' }
)
for name, unit in pairs({ accept = false, ['accept-word'] = 'word', ['accept-line'] = 'line' }) do
  vim.keymap.set('i', ('<Plug>(emend-%s)'):format(name), function()
    require('emend.predict.ghost').accept(unit or nil)
  end, { desc = 'emend: ' .. name })
end
vim.keymap.set({ 'n', 'i' }, '<Plug>(emend-dismiss)', function()
  require('emend.predict').dismiss()
end, { desc = 'emend: dismiss the ghost text or the next edit' })

local sessions = vim.api.nvim_create_augroup('emend.sessions', {})
vim.api.nvim_create_autocmd('BufFilePost', {
  group = sessions,
  pattern = 'emend://*',
  desc = "A message for each would wait for a key. The session restores 'shortmess' as it ends",
  command = 'if exists("g:SessionLoad") | set shortmess+=F | endif',
})
vim.api.nvim_create_autocmd('SessionLoadPost', {
  group = sessions,
  desc = "A session brings the plugin's windows back empty",
  callback = vim.schedule_wrap(function()
    for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
      if vim.startswith(vim.api.nvim_buf_get_name(buffer), 'emend://') and not vim.b[buffer].emend_panel then
        vim.api.nvim_buf_delete(buffer, { force = true })
      end
    end
  end),
})

for group, target in pairs({
  EmendUser = 'Title',
  EmendPrompt = 'CursorLine',
  EmendCall = '@variable',
  EmendMuted = 'Comment',
  EmendDone = 'DiagnosticOk',
  EmendBusy = 'DiagnosticInfo',
  EmendWarning = 'DiagnosticWarn',
  EmendError = 'DiagnosticError',
  EmendAdded = 'Added',
  EmendRemoved = 'Removed',
  EmendAddedLine = 'DiffAdd',
  EmendAddedWord = 'DiffText',
  EmendRemovedLine = 'EmendPending',
  EmendRemovedWord = 'DiffText',
  EmendPending = 'DiffDelete',
  EmendKey = 'Special',
  EmendGhost = 'NonText',
  EmendNextEditNew = 'DiffAdd',
  EmendNextEditOld = 'EmendRemovedLine',
}) do
  vim.api.nvim_set_hl(0, group, { link = target, default = true })
end

if require('emend.options').get().autostart then
  require('emend.client').enable()
end
