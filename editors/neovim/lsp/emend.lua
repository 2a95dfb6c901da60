---@param module string
---@param name string
---@return function # Loads the module only once it is called.
local function later(module, name)
  return function(...)
    return require(module)[name](...)
  end
end

---@type vim.lsp.Config
return {
  cmd = { 'emend', 'lsp' },
  root_dir = later('emend.client', 'choose_root'),
  -- One agent serves the whole editor.
  reuse_client = function(client)
    return client.name == 'emend' and not client:is_stopped()
  end,
  -- An edit counts as applied only once its change has been reported.
  flags = { debounce_text_changes = 0 },
  ---@diagnostic disable-next-line: missing-fields
  capabilities = { experimental = { emend = { save = true, query = true, events = true, ui = true } } },
  handlers = {
    ['emend/event'] = later('emend.events', 'on_event'),
    ['emend/query'] = later('emend.query', 'on_query'),
    ['emend/save'] = later('emend.files', 'on_save'),
    ['window/showDocument'] = later('emend.files', 'on_show'),
    ['workspace/applyEdit'] = later('emend.files', 'on_edit'),
  },
  -- Code actions open the plugin's windows, and not the server's files.
  commands = {
    ['emend.chat'] = later('emend.commands', 'open_chat'),
    ['emend.comment'] = later('emend.commands', 'comment'),
    ['emend.dismissNextEdit'] = later('emend.predict', 'dismiss'),
    ['emend.edit'] = later('emend.commands', 'edit'),
    ['emend.review'] = later('emend.commands', 'open_review'),
  },
  on_init = later('emend.events', 'on_init'),
  on_exit = vim.schedule_wrap(later('emend.events', 'on_exit')),
}
