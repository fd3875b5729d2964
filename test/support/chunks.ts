import * as fc from "effect/FastCheck"

/** Any text made of these pieces. */
export const textOf = (...pieces: string[]) =>
  fc.array(fc.constantFrom(...pieces), { size: "+1" }).map((all) => all.join(""))

/** The bytes of the text as a pipe may deliver them, split inside characters too. */
export const inChunks = (text: string, size: number) => {
  const bytes = Buffer.from(text)
  return Array.from({ length: Math.ceil(bytes.length / size) }, (_, i) => bytes.subarray(i * size, (i + 1) * size))
}
