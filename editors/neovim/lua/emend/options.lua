-- The settings in `vim.g.emend`.
local M = {}

---@class emend.Options
local DEFAULTS = {
  autostart = true,
  auto_chat = true,
  auto_review = true,
  chat_side = 'right',
  chat_width = 0.4,
}

---@param name any
---@param value any
---@return string? problem
local function check(name, value)
  if DEFAULTS[name] == nil then
    return 'is not a setting'
  elseif type(value) ~= type(DEFAULTS[name]) then
    return 'must be a ' .. type(DEFAULTS[name])
  elseif name == 'chat_side' and value ~= 'left' and value ~= 'right' then
    return "must be 'left' or 'right'"
  elseif name == 'chat_width' and value <= 0 then
    return 'must be above 0'
  end
end

---@return emend.Options options With the default in place of each mistake.
---@return string[] mistakes
function M.get()
  local given, options, mistakes = vim.g.emend or {}, vim.deepcopy(DEFAULTS), {}
  if type(given) ~= 'table' then
    return options, { 'vim.g.emend must be a table' }
  end
  for name, value in pairs(given) do
    local problem = check(name, value)
    if problem then
      table.insert(mistakes, ('vim.g.emend.%s %s'):format(name, problem))
    else
      options[name] = value
    end
  end
  return options, mistakes
end

return M
