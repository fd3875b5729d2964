/** Which images a model can take, and how far the others are scaled down. */

/** Model providers reject more: 5 MiB once encoded, and 8,000 pixels a side. */
export const MAX_IMAGE_BYTES: number = 3.75 * 2 ** 20
const MAX_SIDE = 8000
/** A limit on the area keeps a long screenshot readable. As a JPEG, even noise of this size is small enough. */
const SCALED_PIXELS = 2000 * 1500
/** What is decoded. An image that cannot be read row by row is held whole, at up to 8 bytes a pixel. */
const MAX_DECODED = { side: 65_535, pixelsByRow: 256_000_000, pixelsWhole: 64_000_000 }

export interface Size {
  readonly width: number
  readonly height: number
}

export interface Picture extends Size {
  readonly bytes: Uint8Array
  readonly mimeType: string
  /** Set if this is a smaller copy. */
  readonly original?: Size & { readonly frames: number }
}

export const describeSize = ({ width, height }: Size): string => `${width}x${height}`

export const fitsModel = ({ width, height }: Size, bytes: number): boolean =>
  bytes <= MAX_IMAGE_BYTES && Math.max(width, height) <= MAX_SIDE

export const scaledSize = ({ width, height }: Size): Size => {
  const scale = Math.min(1, MAX_SIDE / Math.max(width, height), Math.sqrt(SCALED_PIXELS / (width * height)))
  const scaled = (side: number): number => Math.max(1, Math.round(side * scale))
  return { width: scaled(width), height: scaled(height) }
}

/** Why an image would take too much time or memory to decode, if it would. */
export const decodingProblem = (size: Size, isReadByRow: boolean): string | undefined => {
  const pixels = isReadByRow ? MAX_DECODED.pixelsByRow : MAX_DECODED.pixelsWhole
  if (size.width * size.height <= pixels && Math.max(size.width, size.height) <= MAX_DECODED.side) return undefined
  return `it is ${describeSize(size)} pixels, and the limit is ${pixels / 1e6} million, with ${MAX_DECODED.side} a side`
}
