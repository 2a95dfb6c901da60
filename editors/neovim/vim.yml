# Tells the Lua linter about Neovim's one global.
base: lua51
globals:
  vim:
    any: true
