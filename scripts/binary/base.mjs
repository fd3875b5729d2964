// Whether a Node can be the base of a binary that runs on other machines.
import { execFileSync } from "node:child_process"

const SYSTEM_LIBRARY = /^(ld-linux.*|lib(c|m|dl|rt|pthread|atomic|gcc_s|stdc\+\+))\.so|^\/(usr\/lib|System)\//

/** Takes the output of `ldd` or `otool -L`. */
export const foreignLibraries = (listing) =>
  [...listing.matchAll(/^\s+(\S+) (?:=>|\(compatibility)/gm)]
    .map(([, name]) => name)
    .filter((name) => !SYSTEM_LIBRARY.test(name) && !name.includes("/ld-linux"))

export const librariesOf = (node) => {
  const [program, ...args] = process.platform === "darwin" ? ["otool", "-L"] : ["ldd"]
  return execFileSync(program, [...args, node], { encoding: "utf8" })
}
