import { type PlatformError, SystemError } from "@effect/platform/Error"

/** An error of Node's file functions, in the form that the FileSystem service gives. */
export const systemError = (method: string, path: string, cause: unknown): PlatformError => {
  const { code, message } = cause as NodeJS.ErrnoException
  const reason = code === "ENOENT" ? "NotFound" : "Unknown"
  return new SystemError({ module: "FileSystem", method, reason, pathOrDescriptor: path, description: message, cause })
}
