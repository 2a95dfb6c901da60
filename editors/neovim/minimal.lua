vim.lsp.config('emend', {
  cmd = { 'emend', 'lsp' }, -- no `filetypes`: it attaches to all, Markdown (the chat) included
  root_dir = vim.fs.root(0, '.git') or vim.fn.getcwd(),
  flags = { debounce_text_changes = 0 },
  on_attach = function(_, buf) -- the chat needs no saving
    if vim.api.nvim_buf_get_name(buf):find('/emend/views/') then
      vim.bo[buf].buftype = 'nofile'
    end
  end,
  -- Optional: let emend save the files it has edited before it runs a command.
  capabilities = { experimental = { emend = { save = true } } },
  handlers = {
    ['emend/save'] = function(_, params)
      if params.mayRewrite and vim.fn.mode() ~= 'n' then -- emend then waits for you to save
        return vim.NIL
      end
      local ignored = vim.o.eventignore
      if vim.fn.mode() ~= 'n' then -- formatting on save would change what is being typed
        vim.opt.eventignore:append('BufWritePre')
      end
      for _, uri in ipairs(params.uris) do
        vim.api.nvim_buf_call(vim.uri_to_bufnr(uri), function()
          vim.cmd('silent! update')
        end)
      end
      vim.o.eventignore = ignored
      return vim.NIL
    end,
    -- An edit needs an undo block of its own, or `u` after typing removes the wrong line.
    ['workspace/applyEdit'] = function(...)
      vim.go.undolevels = vim.go.undolevels
      local result = vim.lsp.handlers['workspace/applyEdit'](...)
      vim.go.undolevels = vim.go.undolevels
      return result
    end,
    ['window/showMessage'] = function(_, params)
      vim.cmd.redraw() -- or two messages in a row would stop at "Press ENTER"
      vim.notify(params.message, 5 - params.type)
    end,
    -- A dialog waits for normal mode, or it would take keys that are meant as text.
    ['window/showMessageRequest'] = function(...)
      local handler = coroutine.running()
      while vim.fn.mode() ~= 'n' do
        vim.defer_fn(function()
          coroutine.resume(handler)
        end, 500)
        coroutine.yield()
      end
      return vim.lsp.handlers['window/showMessageRequest'](...)
    end,
  },
})
vim.lsp.enable('emend')
vim.api.nvim_create_autocmd('BufReadPost', { callback = vim.schedule_wrap(function(event)
  if vim.api.nvim_buf_is_loaded(event.buf) and vim.bo[event.buf].filetype .. vim.bo[event.buf].buftype == '' then
    vim.lsp.start(vim.lsp.config.emend, { bufnr = event.buf }) -- a file with no filetype
  end
end) })

-- :[range]Emend {prompt} sends the lines, with other servers' diagnostics on them.
vim.api.nvim_create_user_command('Emend', function(o)
  local function lines(first, last)
    return { start = { line = first, character = 0 }, ['end'] = { line = last, character = 0 } }
  end
  local diagnostics = {}
  for _, d in ipairs(vim.diagnostic.get(0)) do
    if d.lnum < o.line2 and d.end_lnum >= o.line1 - 1 then
      table.insert(diagnostics, { range = lines(d.lnum, d.lnum), message = d.message, source = d.source })
    end
  end
  local client = vim.lsp.get_clients({ name = 'emend' })[1]
  if not client then
    return vim.notify('emend starts once a file is open', vim.log.levels.WARN)
  end
  local words = { undo = 'undo', redo = 'redo', cancel = 'cancel', stop = 'cancel', approve = 'approve', reject = 'reject' }
  if words[o.args] then -- these words alone are no prompt
    return client:exec_cmd({ title = '', command = 'emend.' .. words[o.args] })
  end
  client:exec_cmd({ title = '', command = 'emend.prompt', arguments = { {
    prompt = o.args, uri = vim.uri_from_bufnr(0), range = lines(o.line1 - 1, o.line2), diagnostics = diagnostics,
  } } })
end, { nargs = '+', range = true })

-- Show the current step, and reload the files that a command has changed.
vim.api.nvim_create_autocmd('LspProgress', { callback = function(event)
  if vim.lsp.get_client_by_id(event.data.client_id).name ~= 'emend' then
    return
  end
  for _, buffer in ipairs(vim.fn.getbufinfo({ bufloaded = 1 })) do
    if buffer.changed == 0 and vim.fn.mode() == 'n' and vim.uv.fs_stat(buffer.name) then
      vim.cmd('silent! checktime ' .. buffer.bufnr)
    end
  end
  local step = event.data.params.value.message
  if step then
    vim.cmd.redraw()
    vim.api.nvim_echo({ { 'emend: ' .. step } }, false, {})
  end
end })
