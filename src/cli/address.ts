/** The URLs of servers. */
import * as Either from "effect/Either"
import { UsageError } from "./errors.ts"

/** The value of `--url`. A server's address alone stands for its MCP endpoint. */
export const mcpUrl = (address: string): Either.Either<URL, UsageError> => {
  const url = URL.parse(address)
  if (!url || !/^https?:$/.test(url.protocol))
    return Either.left(new UsageError({ problem: "--url must be an http or https URL" }))
  if (url.pathname === "/") url.pathname = "/mcp"
  return Either.right(url)
}

export const httpAddress = (host: string, port: number): string =>
  `http://${host.includes(":") ? `[${host}]` : host}:${port}`

/** Where this machine reaches a server that listens on `host`. No host means all interfaces. */
export const ownAddress = (host: string | undefined, port: number): string =>
  httpAddress(!host || host === "0.0.0.0" || host === "::" ? "127.0.0.1" : host, port)
