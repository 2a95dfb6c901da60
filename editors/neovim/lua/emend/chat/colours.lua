-- Colours for code blocks in a language for which Neovim has a syntax file and no parser.
local M = {}

---@param buffer integer
---@param language string The word after a fence, which a model has written.
function M.add(buffer, language)
  local known = vim.b[buffer].emend_languages or {}
  if known[language] or not language:find('^%w+$') or vim.tbl_count(known) > 30 then
    return
  end
  known[language] = true
  vim.b[buffer].emend_languages = known
  local filetype = vim.filetype.match({ filename = 'a.' .. language }) or language
  local has_syntax = filetype:find('^%w+$')
    and vim.api.nvim_get_runtime_file(('syntax/%s.vim'):format(filetype), false)[1]
  if
    not has_syntax or vim.treesitter.language.add(vim.treesitter.language.get_lang(filetype) or filetype)
  then
    return
  end
  vim.api.nvim_buf_call(buffer, function()
    vim.b.current_syntax = nil
    vim.cmd(('silent! syntax include @emend_%s syntax/%s.vim'):format(language, filetype))
    local region =
      [[syntax region emendCode matchgroup=Comment start=/^\s*\z(```\+\)%s\s*$/ end=/^\s*\z1\s*$/ keepend contains=@emend_%s]]
    vim.cmd(region:format(language, language))
    vim.cmd('syntax sync minlines=300')
  end)
end

return M
