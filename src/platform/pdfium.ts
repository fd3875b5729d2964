/** Starts PDFium's WebAssembly, with a limit on its memory: that of a worker covers only the JavaScript heap. */
import { readFileSync } from "node:fs"
import { createRequire } from "node:module"
import { init } from "@embedpdf/pdfium"
import type { Pdfium } from "../domain/documents/pdfium.ts"

const MAX_MEMORY_MIB = 512

interface Imports {
  readonly env: { emscripten_resize_heap: (bytes: number) => boolean }
}

/** Node's types leave it out. */
declare const WebAssembly: {
  readonly Module: new (code: Uint8Array) => object
  readonly Instance: new (module: object, imports: Imports) => object
}

const code = new WebAssembly.Module(
  readFileSync(createRequire(import.meta.url).resolve("@embedpdf/pdfium/pdfium.wasm")),
)

const instantiateWasm = (imports: Imports, receive: (instance: object) => void): void => {
  const resize = imports.env.emscripten_resize_heap
  imports.env.emscripten_resize_heap = (bytes) => {
    // If it were only refused, PDFium might go on without a part of the page.
    if (bytes >>> 0 > MAX_MEMORY_MIB * 2 ** 20) throw new RangeError("it needs too much memory")
    return resize(bytes)
  }
  const instance = new WebAssembly.Instance(code, imports)
  // The module is ready for it only after this call has returned.
  queueMicrotask(() => receive(instance))
}

const ignore = (): void => {}

/** A new instance, which shares nothing with earlier ones. It prints nothing, since stdout may carry the protocol. */
export const startPdfium = async (): Promise<Pdfium> => {
  const pdfium = await init({ instantiateWasm, print: ignore, printErr: ignore })
  pdfium.PDFiumExt_Init()
  return pdfium as Pdfium
}
