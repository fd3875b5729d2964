/** The extended attributes of files. On Linux an ACL is one of them. */
import { constants } from "node:os"
import type { PlatformError } from "@effect/platform/Error"
import type * as Effect from "effect/Effect"
import { mayRunInline, tryAsync } from "./inline-io.ts"

export interface AttributeOperations {
  /** By name. Fails unless all of them can be read. */
  readonly attributes: (path: string) => Effect.Effect<ReadonlyMap<string, Buffer>, PlatformError>
  readonly setAttribute: (path: string, name: string, value: Buffer) => Effect.Effect<void, PlatformError>
  readonly removeAttribute: (path: string, name: string) => Effect.Effect<void, PlatformError>
}

type Xattr = typeof import("@napi-rs/xattr")

const attributeNames = async (xattr: Xattr, path: string, inline: boolean): Promise<ReadonlyArray<string>> => {
  try {
    return await (inline ? xattr.listAttributesSync : xattr.listAttributes)(path)
  } catch (error) {
    // The library gives the error number only in its message.
    const { ENOTSUP, ENOSYS } = constants.errno
    if ([ENOTSUP, ENOSYS].some((number) => String(error).endsWith(`(os error ${number})`))) return []
    throw error
  }
}

const readAttributes = async (xattr: Xattr, path: string): Promise<ReadonlyMap<string, Buffer>> => {
  const inline = mayRunInline(path)
  const attributes = new Map<string, Buffer>()
  for (const name of await attributeNames(xattr, path, inline)) {
    const value = await (inline ? xattr.getAttributeSync : xattr.getAttribute)(path, name)
    if (value === null) throw new Error(`the attribute ${name} cannot be read`)
    attributes.set(name, value)
  }
  return attributes
}

export const makeAttributeOperations = (): AttributeOperations => {
  let loaded: Xattr | undefined
  const withXattr = <A>(method: string, path: string, run: (xattr: Xattr) => Promise<A>) =>
    tryAsync(method, path, async () => {
      loaded ??= await import("@napi-rs/xattr")
      return run(loaded)
    })
  return {
    attributes: (path) => withXattr("listxattr", path, (xattr) => readAttributes(xattr, path)),
    setAttribute: (path, name, value) => withXattr("setxattr", path, (xattr) => xattr.setAttribute(path, name, value)),
    removeAttribute: (path, name) => withXattr("removexattr", path, (xattr) => xattr.removeAttribute(path, name)),
  }
}
