/** Finds an encoding by one of its WHATWG labels. The library and its tables load on first use. */
import { type FileEncoding, transcoderWith } from "./file-encoding.ts"
import type { LegacyEncoding } from "./legacy-encoding.ts"

export type Encoding = FileEncoding | LegacyEncoding

const MULTI_BYTE = new Set(["big5", "euc-jp", "euc-kr", "gb18030", "gbk", "iso-2022-jp", "shift_jis"])

export const nameOf = (encoding: Encoding): string => (typeof encoding === "string" ? encoding : encoding.name)

const loadEncoder = async (name: string): Promise<(text: string) => Uint8Array> =>
  MULTI_BYTE.has(name)
    ? (await import("@exodus/bytes/multi-byte.js")).createMultibyteEncoder(name)
    : (await import("@exodus/bytes/single-byte.js")).createSinglebyteEncoder(name)

/** Undefined if the label names no encoding that text can be stored in. */
export const loadEncoding = async (label: string): Promise<Encoding | undefined> => {
  const { normalizeEncoding, TextDecoder } = await import("@exodus/bytes/encoding.js")
  const name = normalizeEncoding(label)
  if (name === null || name === "replacement") return undefined
  if (name === "utf-8" || name === "utf-16le" || name === "utf-16be") return name
  const encoder = await loadEncoder(name)
  const checker = new TextDecoder(name)
  return {
    name,
    transcoder: () => transcoderWith(new TextDecoder(name)),
    encode: (text) => {
      try {
        const bytes = encoder(text)
        // The standard has some characters stored as others, such as ¥ as \ in Shift_JIS.
        return checker.decode(bytes) === text ? Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length) : undefined
      } catch {
        return undefined
      }
    },
  }
}
