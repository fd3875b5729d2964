// What is measured. `prepare` makes a row's input at a scale, and gives `run(call)`, which throws on a wrong answer,
// and where there is one `floor()`, the bare cost of the same work.
import assert from "node:assert/strict"
import { spawn } from "node:child_process"
import { once } from "node:events"
import { join } from "node:path"
import { rgPath } from "@vscode/ripgrep"
import { moduleOf, page, project, put, pythonProject, repository, source } from "./inputs.mjs"
import { listen } from "./subjects.mjs"

const bare = (program, args, cwd) => {
  const child = spawn(program, args, { cwd, stdio: ["ignore", "pipe", "ignore"] })
  child.stdout.resume()
  return once(child, "close")
}

const bash = (command, expected, working_dir) => ({
  run: async (call) => assert.match(await call("bash", { command, working_dir }), expected),
  floor: () => bare("bash", ["-c", command], working_dir),
})

const search =
  (tool, pattern, expected, ripgrep) =>
  ({ tree }) => ({
    run: async (call) => assert.match(await call(tool, { pattern, path: tree() }), expected),
    floor: () => bare(rgPath, ["--hidden", ...ripgrep], tree()),
  })

/** Each run changes the line that the one before it wrote. */
const editing =
  (lines) =>
  ({ folder, scale }) => {
    const half = source((lines * scale) / 2)
    const file_path = put(join(folder, "a.js"), `${half}// revision 0;\n${half}`)
    let revision = 0
    return {
      run: async (call) => {
        await call("edit", {
          file_path,
          old_string: `// revision ${revision};`,
          new_string: `// revision ${revision + 1};`,
        })
        revision++
      },
    }
  }

/** An agent's work on one bug, twelve calls at a time, of which four are commands. */
const replay = ({ folder, scale }) => {
  repository(folder, 300 * scale)
  const steps = (n, serial) => {
    const file_path = join(folder, moduleOf(n))
    const sh = (command) => ["bash", { command, working_dir: folder }]
    const change = (from, to) => [
      "edit",
      { file_path, old_string: `entry${n}(${from})`, new_string: `entry${n}(${to})` },
    ]
    return [
      n % 2 ? ["ls", { path: join(folder, `pkg${n % 10}`) }] : ["glob", { pattern: `**/mod${n}*.js`, path: folder }],
      ["grep", { pattern: `entry${n}\\b`, path: folder }],
      ["view", { file_path }],
      sh(`git log --oneline -3 -- ${moduleOf(n)}`),
      ["view", { file_path: join(folder, moduleOf(n + 1)), offset: 80, limit: 40 }],
      change("", "fixed"),
      sh(`sh check.sh ${moduleOf(n)}`),
      sh(`git diff -- ${moduleOf(n)}`),
      ["write", { file_path: join(folder, "notes.md"), content: `Tried ${serial}\n` }],
      change("fixed", ""),
      sh(`wc -l ${moduleOf(n)}`),
      ["view", { file_path, limit: 20 }],
    ]
  }
  const calls = Array.from({ length: 9 }, (_, i) => steps(i * 31, i))
    .flat()
    .slice(0, 100)
  return {
    run: async (call) => {
      for (const [name, args] of calls) assert.doesNotMatch(await call(name, args), /Exit code|No matches|No files/)
    },
    floor: async () => {
      for (const [name, { command, pattern }] of calls) {
        if (name === "bash") await bare("bash", ["-c", command], folder)
        if (name === "grep") await bare(rgPath, [pattern], folder)
        if (name === "glob") await bare(rgPath, ["--files", "--glob", pattern], folder)
      }
    },
  }
}

export const rows = [
  { name: "replay of 100 mixed calls", runs: 7, prepare: replay },
  { name: "bash, echo", runs: 101, fixed: true, prepare: () => bash("echo hi", /^hi/) },
  {
    name: "start and kill a job",
    runs: 9,
    fixed: true,
    prepare: () => ({
      run: async (call) => {
        const [, job_id] = (await call("bash", { command: "exec sleep 60", run_in_background: true })).match(
          /ID: (\S+)/,
        )
        assert.match(await call("job_kill", { job_id }), /terminated/)
      },
    }),
  },
  {
    name: "bash, 100 MB of output",
    runs: 7,
    prepare: ({ scale }) => bash(`yes ${"0123456789".repeat(7)} | head -c ${100_000_000 * scale}; echo end`, /end$/m),
  },
  { name: "grep, a common word", runs: 21, prepare: search("grep", "func", /func/, ["-n", "func"]) },
  { name: "grep, no hit", runs: 21, prepare: search("grep", "no_such_w0rd", /No matches/, ["no_such_w0rd"]) },
  {
    name: "glob",
    runs: 21,
    prepare: search("glob", "**/*1*_test.go", /_test\.go/, ["--files", "--glob", "**/*1*_test.go"]),
  },
  {
    name: "project diagnostics",
    runs: 5,
    prepare: ({ workdir, scale }) => {
      const folder = pythonProject(join(workdir, "python"), 30 * scale)
      let revision = 0
      return {
        run: async (call) => {
          put(join(folder, "lib.py"), `def area(w: int) -> int:\n    return w * ${++revision}\n`)
          assert.match(await call("lsp_diagnostics", {}), /use1\.py/)
        },
      }
    },
  },
  {
    name: "view 200 lines",
    runs: 3001,
    prepare: ({ folder, scale }) => {
      const file_path = put(join(folder, "a.js"), source(200 * scale))
      return { run: async (call) => assert.match(await call("view", { file_path }), /_199 /) }
    },
  },
  { name: "edit in 200 lines", runs: 3001, prepare: editing(200) },
  {
    name: "view 100 lines of 4 MB",
    runs: 51,
    prepare: ({ folder, scale }) => {
      const file_path = put(join(folder, "a.js"), source(72_000 * scale))
      const offset = 36_000 * scale
      return {
        run: async (call) =>
          assert.ok((await call("view", { file_path, offset, limit: 100 })).includes(`_${offset + 99} `)),
      }
    },
  },
  { name: "edit in 4 MB", runs: 21, prepare: editing(72_000) },
  {
    name: "ls",
    runs: 1001,
    prepare: ({ folder, scale }) => {
      project(folder, 90 * scale, 1)
      return { run: async (call) => assert.match(await call("ls", { path: folder }), /mod1\.js/) }
    },
  },
  {
    name: "fetch a 293 KB page",
    runs: 15,
    prepare: async ({ scale, html }) => {
      const body = html ? html.repeat(scale) : page(293_000 * scale)
      const server = (
        await listen((_, response) => response.setHeader("content-type", "text/html; charset=utf-8").end(body))
      ).unref()
      let serial = 0
      const url = () => `http://127.0.0.1:${server.address().port}/${++serial}`
      return {
        run: async (call) => assert.ok((await call("fetch", { url: url(), format: "markdown" })).length > 10_000),
      }
    },
  },
]
