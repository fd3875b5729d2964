import { createRequire } from "node:module"

/** Set in the bundle. The library reads its package instead. */
declare const BUILD_VERSION: string | undefined

export const version: string =
  typeof BUILD_VERSION === "string" ? BUILD_VERSION : createRequire(import.meta.url)("bezalel/package.json").version
