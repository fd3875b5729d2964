/** Which images a model can take, and how far the others are scaled down. */

/** Model providers reject more: 5 MiB once encoded, and 8,000 pixels a side. */
export const MAX_IMAGE_BYTES: number = 3.75 * 2 ** 20
const MAX_SIDE = 8000
/** A limit on the area keeps a long screenshot readable. As a JPEG, even noise of this size is small enough. */
const SCALED_PIXELS = 2000 * 1500
const MAX_DECODED = { pixels: 256_000_000, side: 65_535, mebibytes: 256 }
/** About so many rows are held of an image that is read row by row. */
const HELD_ROWS = 2000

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

interface Stored extends Size {
  readonly bytesPerPixel: number
  readonly isReadByRow: boolean
}

/** Why an image would take too much time or memory to decode, if it would. */
export const decodingProblem = (image: Stored): string | undefined => {
  const { width, height, bytesPerPixel, isReadByRow } = image
  const { pixels, side, mebibytes } = MAX_DECODED
  const size = `it is ${describeSize(image)} pixels`
  if (width * height > pixels || Math.max(width, height) > side)
    return `${size}, and the limit is ${pixels / 1e6} million, with ${side} a side`
  const heldBytes = bytesPerPixel * width * (isReadByRow ? Math.min(height, HELD_ROWS) : height)
  return heldBytes > mebibytes * 2 ** 20 ? `${size}, which need more than ${mebibytes} MiB to decode` : undefined
}
