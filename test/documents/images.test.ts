import { randomBytes } from "node:crypto"
import { crc32 } from "node:zlib"
import { imageSize } from "image-size"
import sharp from "sharp"
import { expect, test } from "vitest"
import { reusedSidecar } from "../files/support.ts"

const withFiles = await reusedSidecar()

const plain = (width: number, height: number) => sharp({ create: { width, height, channels: 3, background: "red" } })
const refusal = (bytes: Buffer) => withFiles({ a: bytes }).fails("view", { file_path: "a" })

const view = async (bytes: Buffer) => {
  const { content, text } = await withFiles({ a: bytes }).call("view", { file_path: "a" })
  const { data, mimeType } = content[0] as { data: string; mimeType: string }
  return { text, mimeType, data, ...imageSize(Buffer.from(data, "base64")) }
}

test.each(["png", "jpeg", "gif", "webp"] as const)("a small %s comes as it is", async (format) => {
  const bytes = await plain(3, 2).toFormat(format).toBuffer()
  expect(await view(bytes)).toMatchObject({
    data: bytes.toString("base64"),
    mimeType: `image/${format}`,
    text: expect.stringMatching(/^\[a \| image\/\w+ \| 3x2 \| Version: \w+\]$/),
  })
})

test("a large image is scaled down and turned upright, and the result says so", async () => {
  const wide = await view(await plain(16_000, 10).png().toBuffer())
  expect(wide).toMatchObject({ mimeType: "image/png", width: 8000, height: 5 })
  expect(wide.text).toMatch(/^\[Scaled down from 16000x10.*\n\[a \| image\/png \| 8000x5 /)
  const photo = await view(await plain(16_000, 16).withMetadata({ orientation: 6 }).jpeg().toBuffer())
  expect(photo).toMatchObject({ mimeType: "image/jpeg", width: 8, height: 8000 })
})

test("an image with too many bytes is compressed", async () => {
  const raw = { width: 1200, height: 1200, channels: 3 } as const
  const noise = await view(
    await sharp(randomBytes(1200 * 1200 * 3), { raw })
      .png({ compressionLevel: 0 })
      .toBuffer(),
  )
  expect(noise).toMatchObject({ mimeType: "image/jpeg", width: 1200, text: expect.stringContaining("Compressed") })
  expect(noise.data.length).toBeLessThan(5 * 2 ** 20)
})

test("a damaged image and a pixel bomb get a clear error", async () => {
  const png = await plain(500, 500).png().toBuffer()
  expect(await refusal(png.subarray(0, png.length / 2))).toMatch(/cannot show the image a: it is damaged/)
  expect(await refusal(png.subarray(0, 20))).toMatch(/it is damaged/)
  const claiming = (width: number, height: number) => {
    png.writeUInt32BE(width, 16)
    png.writeUInt32BE(height, 20)
    png.writeUInt32BE(crc32(png.subarray(12, 29)), 29)
    return refusal(png)
  }
  expect(await claiming(60_000, 60_000)).toMatch(/60000x60000 pixels, and the limit is 256 million/)
  expect(await claiming(60_000, 3000)).toMatch(/more than 256 MiB/)
})
