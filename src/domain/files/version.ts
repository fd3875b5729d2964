/** The version of a file: a 64-bit hash of its bytes. */
import { createCipheriv } from "node:crypto"

interface Versioner {
  readonly update: (bytes: Uint8Array) => void
  readonly digest: () => string
}

/**
 * GMAC under a fixed key, which is several times faster than any digest in Node. It tells apart contents that differ
 * by accident, and is no defence against ones made to collide.
 */
export const versioner = (): Versioner => {
  const mac = createCipheriv("aes-128-gcm", Buffer.alloc(16), Buffer.alloc(12))
  return {
    update: (bytes) => void mac.setAAD(bytes),
    digest: () => {
      mac.final()
      return mac.getAuthTag().toString("hex", 0, 8)
    },
  }
}

export const versionOf = (bytes: Uint8Array): string => {
  const version = versioner()
  version.update(bytes)
  return version.digest()
}

export const versionLine = (content: Uint8Array): string => `Version: ${versionOf(content)}`
