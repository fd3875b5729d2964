/** Which files a language server takes, and how the protocol names them. */
import { fileURLToPath, pathToFileURL } from "node:url"

interface Server {
  readonly extensions: ReadonlyArray<string>
}

export const extensionsOf = (server: Server): ReadonlyArray<string> =>
  server.extensions.map((extension) => (extension.includes(".") ? extension : `.${extension}`))

export const handles = (server: Server, path: string): boolean =>
  extensionsOf(server).some((extension) => path.toLowerCase().endsWith(extension.toLowerCase()))

export const anyHandles = (servers: ReadonlyArray<Server>, path: string): boolean =>
  servers.some((server) => handles(server, path))

export const uriOf = (path: string): string => pathToFileURL(path).href

/** Undefined for a document that is no file. */
export const pathOf = (uri: string): string | undefined => {
  try {
    return fileURLToPath(uri)
  } catch {
    return undefined
  }
}
