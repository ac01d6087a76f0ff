-- Sets Neovim up as the manual says, and uses each feature through Neovim's own client.

local PATIENCE_MS = 60000

local manual = table.concat(vim.fn.readfile(arg[1]), "\n")
assert(loadstring(manual:match("```lua\n(.-)```")))()

local function wait_until(what, holds)
  assert(vim.wait(PATIENCE_MS, holds), "gave up waiting for " .. what)
end

local function open(file)
  vim.cmd.split(file)
  local buffer = vim.api.nvim_get_current_buf()
  wait_until("the server", function()
    return vim.lsp.get_clients({ bufnr = buffer, name = "bzlgen" })[1] ~= nil
  end)
  return buffer
end

local function go_to(text)
  vim.fn.cursor(1, 1)
  assert(vim.fn.search("\\V" .. text, "ce") > 0, "the buffer has no " .. text)
end

local function text_of(buffer)
  return table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, true), "\n")
end

local function wait_for_error(buffer, part)
  wait_until(part or "no errors", function()
    local first = vim.diagnostic.get(buffer)[1]
    return first == part or (first and part and first.message:find(part, 1, true))
  end)
  return vim.diagnostic.get(buffer)[1]
end

local function result_at_cursor(method)
  local client = vim.lsp.get_clients({ name = "bzlgen" })[1]
  local params = vim.lsp.util.make_position_params(0, client.offset_encoding)
  return assert(client:request_sync(method, params, PATIENCE_MS)).result
end

local function list_from(request)
  local items
  request({ on_list = function(list) items = list.items end })
  wait_until("a list", function() return items ~= nil end)
  return items
end

local function hints_of(buffer)
  local labels = vim.tbl_map(function(it) return it.inlay_hint.label end, vim.lsp.inlay_hint.get({ bufnr = buffer }))
  return table.concat(labels, ", ")
end

local build = open("shapes/BUILD.bazel")
wait_until("a hint", function() return hints_of(build) == "2 targets" end)

go_to("\\^kernel")
assert(result_at_cursor("textDocument/hover").contents.value:find("genrule rule //shapes:area_gpu", 1, true))
assert(list_from(vim.lsp.buf.definition)[1].text:find("^def kernel"))
local users = list_from(function(options) vim.lsp.buf.references({ includeDeclaration = false }, options) end)
assert(#users == 2 and users[2].text:find(":area_gpu"), vim.inspect(users))
assert(vim.inspect(list_from(vim.lsp.buf.document_symbol)):find("area_cpu"))

go_to('":area_c')
assert(list_from(vim.lsp.buf.definition)[1].lnum == 3)
assert(vim.inspect(result_at_cursor("textDocument/completion")):find(":area_gpu.c", 1, true))

-- Neovim counts bytes, so a character of four of them before the label shows a wrong column.
vim.cmd([[%s/":area_cpu",/"𝛑" and "\/\/shapes:area_tpu",/]])
vim.cmd([[%s/^    tags = \["manual"\],$//]])
local fault = wait_for_error(build, "area_tpu")
local marked = vim.api.nvim_buf_get_text(build, fault.lnum, fault.col, fault.end_lnum, fault.end_col, {})
assert(marked[1] == '"//shapes:area_tpu"', marked[1])
vim.cmd("edit!")
wait_for_error(build, nil)

local tests = open("tools/defs.test.bzl")
local macro = open("tools/defs.bzl")
vim.cmd([[%s/if not backends/if backends/]])
assert(wait_for_error(build, "needs at least one backend").lnum == 2)
wait_until("a failing case", function() return hints_of(tests):find("fails") end)
vim.api.nvim_buf_delete(macro, { force = true })
wait_for_error(build, nil)

-- Neovim does not tell a server of changes on disk, unless it is set up to.
vim.fn.writefile({ "9.0.0" }, ".bazelversion")
vim.fn.writefile({ 'bazel_dep(name = "rules_shell", version = "0.6.1")' }, "MODULE.bazel", "a")
vim.api.nvim_set_current_buf(build)
vim.api.nvim_buf_set_lines(build, -1, -1, true, { 'sh_library(name = "scripts")' })
wait_for_error(build, "no longer built into Bazel")
go_to("sh_library")
vim.lsp.buf.code_action({ apply = true })
wait_for_error(build, nil)
assert(vim.startswith(text_of(build), 'load("@rules_shell//shell:sh_library.bzl", "sh_library")\n'), text_of(build))

print("Neovim's client got every answer.\n")
