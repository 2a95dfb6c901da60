-- Sending a prompt, with the lines that it is about.
local attachments = require('emend.attachments')
local client = require('emend.client')
local diagnostics = require('emend.diagnostics')
local panel = require('emend.panel')

local M = {}

---@class emend.Subject
---@field buffer integer
---@field first integer From 0.
---@field last integer

---@return emend.Subject? # The cursor's line in the file that the user is working on.
function M.subject_at_cursor()
  local window = panel.file_window()
  if window then
    local line = vim.api.nvim_win_get_cursor(window)[1] - 1
    return { buffer = vim.api.nvim_win_get_buf(window), first = line, last = line }
  end
end

---@param words string
---@param subject? emend.Subject
---@param command? string By default `emend.prompt`.
function M.send(words, subject, command)
  -- The server edits no buffer that is behind its file.
  require('emend.files').reload_changed()
  local prompt =
    { prompt = words, pictureUris = attachments.pictures(words), offered = attachments.offered(words) }
  if subject and vim.api.nvim_buf_is_loaded(subject.buffer) then
    if vim.bo[subject.buffer].buftype ~= '' then
      -- The server cannot see a terminal or a help page, so the lines go in the prompt.
      local lines = vim.api.nvim_buf_get_lines(subject.buffer, subject.first, subject.last + 1, false)
      prompt.prompt = ('%s\n\n    %s'):format(words, table.concat(lines, '\n    '))
    else
      if vim.fn.bufname(subject.buffer) == '' then
        client.attach_nameless(subject.buffer)
      end
      prompt.uri = vim.uri_from_bufnr(subject.buffer)
      prompt.range = diagnostics.range_of_lines(subject.first, subject.last)
      prompt.diagnostics = diagnostics.on_lines(subject.buffer, subject.first, subject.last)
    end
  end
  client.execute(command or 'emend.prompt', { prompt })
end

---@param words string If they are empty, the user is asked for them.
---@param subject? emend.Subject
function M.edit(words, subject)
  if words ~= '' then
    return M.send(words, subject, 'emend.edit')
  end
  vim.ui.input({ prompt = 'Edit: ' }, function(given)
    if given and vim.trim(given) ~= '' then
      M.send(given, subject, 'emend.edit')
    end
  end)
end

return M
