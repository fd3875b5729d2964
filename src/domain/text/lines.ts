const LF = 10

/** Counts line feeds. Tests four bytes at a time, which is several times faster than `indexOf` on short lines. */
export const countNewlines = (bytes: Uint8Array): number => {
  const lead = Math.min(bytes.length, -bytes.byteOffset & 3)
  const size = (bytes.length - lead) >>> 2
  let count = 0
  for (let i = 0; i < lead; i++) if (bytes[i] === LF) count++
  for (let i = lead + size * 4; i < bytes.length; i++) if (bytes[i] === LF) count++
  if (size === 0) return count
  const words = new Int32Array(bytes.buffer, bytes.byteOffset + lead, size)
  for (let i = 0; i < size; ) {
    // Each byte of `lanes` counts the line feeds in its position, so it is emptied before it can overflow.
    let lanes = 0
    for (const stop = Math.min(size, i + 127); i < stop; i++) {
      const word = (words[i] as number) ^ 0x0a0a0a0a
      lanes = (lanes + ((~(((word & 0x7f7f7f7f) + 0x7f7f7f7f) | 0 | word) >>> 7) & 0x01010101)) | 0
    }
    count += (lanes & 0xff) + ((lanes >>> 8) & 0xff) + ((lanes >>> 16) & 0xff) + (lanes >>> 24)
  }
  return count
}
