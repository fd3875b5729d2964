/** Undoes Content-Encoding as the body is read, so that no more is expanded than is asked for. */
import { pipeline, type Transform } from "node:stream"
import { createBrotliDecompress, createGunzip, createInflate, createInflateRaw } from "node:zlib"
import { mediaTypeOf } from "../../domain/web/media.ts"

export const ACCEPTED_CODINGS = "gzip, br, deflate"

const MAX_CODINGS = 3
/** Past `FREE_BYTES`, a body may be at most `MAX_RATIO` times what was sent: a bomb must not fill the disk. */
const FREE_BYTES = 64 * 2 ** 20
const MAX_RATIO = 200
const OPTIONS = { chunkSize: 64 * 1024 }

/** Last applied first. Unknown names, such as a charset put there by mistake, are ignored as browsers do. */
export const codingsToUndo = (header: string, contentType: string, url: URL, saveAs?: string): Array<string> => {
  const codings = [...(header.toLowerCase().match(/\b(?:gzip|br|deflate|zstd|compress)\b/g) ?? [])]
  // Servers label a stored gzip file with this header too; expanding it would break its name and checksum.
  const isGzipFile =
    saveAs !== undefined &&
    ([saveAs, url.pathname].some((name) => /\.(?:gz|tgz)$/i.test(name)) ||
      /\/(?:x-)?gzip$/.test(mediaTypeOf(contentType)))
  if (isGzipFile && codings[0] === "gzip") codings.shift()
  return codings.reverse()
}

const decoderFor = (coding: string, first: Uint8Array): Transform => {
  if (coding === "gzip") return createGunzip(OPTIONS)
  if (coding === "br") return createBrotliDecompress(OPTIONS)
  // Some servers leave out the zlib header, whose first four bits are 8.
  if (coding === "deflate") return ((first[0] ?? 0) & 0x0f) === 8 ? createInflate(OPTIONS) : createInflateRaw(OPTIONS)
  throw new Error(`the server used the encoding ${coding}, which was not asked for`)
}

async function* undo(source: AsyncGenerator<Uint8Array>, coding: string): AsyncGenerator<Uint8Array> {
  const first = await source.next()
  if (first.done) return
  const whole = async function* (): AsyncGenerator<Uint8Array> {
    yield first.value
    yield* source
  }
  // A failure destroys the decoder, and so reaches its reader.
  yield* pipeline(whole, decoderFor(coding, first.value), () => {})
}

export async function* decompress(
  body: AsyncIterable<Uint8Array>,
  codings: ReadonlyArray<string>,
): AsyncGenerator<Uint8Array> {
  if (codings.length > MAX_CODINGS) throw new Error(`it is compressed ${codings.length} times over`)
  let sent = 0
  let expanded = 0
  const counted = async function* (): AsyncGenerator<Uint8Array> {
    for await (const chunk of body) {
      sent += chunk.length
      if (chunk.length > 0) yield chunk
    }
  }
  for await (const chunk of codings.reduce(undo, counted())) {
    expanded += chunk.length
    if (expanded > Math.max(FREE_BYTES, sent * MAX_RATIO)) {
      throw new Error(`it expands to over ${MAX_RATIO} times its size, like a compression bomb`)
    }
    yield chunk
  }
}
