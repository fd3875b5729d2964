import { readFileSync, writeFileSync } from "node:fs"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { delimiter, join } from "node:path"
import { describe, expect, it, onTestFinished } from "vitest"
import { implementedType } from "../../src/layers/lsp/adapters/rust-analyzer.ts"
import { settingsFor } from "../support/language-servers.ts"
import { env, has } from "../support/programs.ts"
import { sidecar } from "../support/sidecar.ts"
import { temporary } from "./scripted.ts"

const manifest = (name: string, rest = "") =>
  `[package]\nname = "${name}"\nversion = "0.1.0"\nedition = "2021"\n${rest}`

const SHAPES = `pub struct S;
impl S {
    pub fn go(&self) {}
}
pub trait Run<T> {
    fn run(&self);
}
impl Run<Vec<u8>> for S {
    fn run(&self) {}
}
pub struct G<T>(pub T);
impl<T: Clone> G<Option<T>> {
    pub fn go(&self) {}
}
`

it.each([
  ["impl S", "S"],
  ["impl G<Option<T>>", "G"],
  ["impl Run<fn() -> u8> for &'a mut inner::S<T>", "S"],
  ["impl !Send for S", "S"],
  ["impl dyn Run<T>", "Run"],
  ["implement", undefined],
  ["impl", undefined],
])("takes %s to add members to %s", (label, type) => expect(implementedType(label)).toBe(type))

describe.skipIf(!has("rust-analyzer"))("rust-analyzer", { timeout: 180_000 }, () => {
  const start = (files: Record<string, string>) => sidecar({ files, settings: settingsFor("rust-analyzer") })

  it("gives the errors of cargo check, and finds methods by their type", async () => {
    const USER = "pub fn twice(v: lib::Value) { drop(v); drop(v); }\n"
    const s = await start({
      "deep/ws/Cargo.toml": '[workspace]\nmembers = ["lib", "app"]\nresolver = "2"\n',
      "deep/ws/lib/Cargo.toml": manifest("lib"),
      "deep/ws/lib/src/lib.rs": "pub mod shapes;\npub type Value = String;\n",
      "deep/ws/lib/src/shapes.rs": SHAPES,
      "deep/ws/app/Cargo.toml": manifest("app", '[dependencies]\nlib = { path = "../lib" }\n'),
      "deep/ws/app/src/lib.rs": USER,
    })
    const app = "deep/ws/app/src/lib.rs"
    const lib = "deep/ws/lib/src/lib.rs"
    const check = (file_path = app) => s.ok("lsp_diagnostics", { file_path })
    expect(await check()).toContain("error: use of moved value")

    s.write({ [lib]: "pub mod shapes;\npub type Value = u8;\n" })
    expect(await check()).not.toMatch(/ error: |Partial/)
    s.write({ [app]: "pub fn f() -> impl Copy { String::new() }\n" })
    expect(await check()).toMatch(/error: the trait bound `String: Copy`/)
    s.write({ [app]: 'pub fn f() -> u8 { "" }\n' })
    expect((await check()).match(/ error: /g)).toHaveLength(1)

    s.write({ [app]: 'pub const A: &str = include_str!("a.txt");\n', "deep/ws/app/src/a.txt": "" })
    expect(await check()).toContain("No problems")
    expect(await s.ok("bash", { command: "rm deep/ws/app/src/a.txt" })).not.toContain("rm:")
    expect(await check()).toContain("error: couldn't read")

    // The compiler does not get to a crate whose dependency is broken.
    s.write({ [app]: USER, [lib]: "pub mod shapes;\npub type Value = String;\npub fn f() -> u8 { 1.0 }\n" })
    expect(await check()).toMatch(/^Incomplete.*\n.*errors in lib\/src\/lib\.rs, which can hide others/)
    s.write({ [app]: "", [lib]: "pub mod shapes;\n", "deep/ws/app/src/loose.rs": "fn f() {}\n" })
    expect(await check(".")).toMatch(/^Incomplete.*\n.*not checked \(.*loose\.rs\).*not part of any crate.*$/)

    for (const [symbol, line] of [
      ["S.go", 3],
      ["S::run", 9],
      ["G.go", 13],
    ] as const) {
      const references = await s.ok("lsp_references", { symbol })
      expect(references).toContain(`shapes.rs:${line}:`)
      expect(references).not.toContain("symbols have this name")
      expect(await s.ok("lsp_definition", { symbol })).toContain(`shapes.rs:${line}`)
    }
    const file_path = "deep/ws/lib/src/shapes.rs"
    await s.ok("lsp_replace_symbol", { file_path, symbol: "G.go", replacement: "pub fn went(&self) {}" })
    expect(s.read(file_path)).toBe(SHAPES.replace(/go(?=[^S]*$)/, "went"))
  })

  it("fetches no crate and no library source, and passes on that they are missing", async () => {
    const requests: string[] = []
    const registry = createServer((request, response) => {
      requests.push(request.url!)
      response.writeHead(404).end()
    })
    await new Promise<void>((resolve) => registry.listen(0, "127.0.0.1", resolve))
    onTestFinished(() => void registry.close())
    const address = `sparse+http://127.0.0.1:${(registry.address() as AddressInfo).port}/`
    const bin = temporary()
    writeFileSync(join(bin, "calls"), "")
    writeFileSync(join(bin, "rustup"), `#!/bin/sh\necho "$@" >> ${bin}/calls\n`, { mode: 0o755 })
    // A compiler whose sysroot lacks the library's source.
    const rustc = `#!/bin/sh\n[ "$*" = "--print sysroot" ] && echo ${bin} && exit\nPATH='${env.PATH}' exec rustc "$@"\n`
    writeFileSync(join(bin, "rustc"), rustc, { mode: 0o755 })
    const files = {
      "Cargo.toml": manifest("app", '[dependencies]\nwidgets = "1"\n'),
      ".cargo/config.toml": `[source.crates-io]\nreplace-with = "own"\n[source.own]\nregistry = "${address}"\n`,
      "src/lib.rs": "",
    }
    const ownEnv = { ...env, PATH: bin + delimiter + env.PATH, CARGO_HOME: temporary() }
    const s = await sidecar({ files, settings: { env: ownEnv, lspTimeout: 170 } })
    const { text } = await s.call("lsp_diagnostics")
    expect(text).toMatch(/rust-analyzer reports: .*widgets/s)
    expect(text).not.toContain("No problems")
    expect(requests).toEqual([])
    expect(readFileSync(join(bin, "calls"), "utf8")).not.toMatch(/add|install/)
  })
})
