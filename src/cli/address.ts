/** The URLs of a server that this program runs. */

export const httpAddress = (host: string, port: number): string =>
  `http://${host.includes(":") ? `[${host}]` : host}:${port}`

/** Where this machine reaches a server that listens on `host`. No host means all interfaces. */
export const ownAddress = (host: string | undefined, port: number): string =>
  httpAddress(!host || host === "0.0.0.0" || host === "::" ? "127.0.0.1" : host, port)
