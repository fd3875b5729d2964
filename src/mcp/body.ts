/** Reads request bodies. A body takes several times its size in memory until it is answered, so large ones queue. */
import type { ServerResponse } from "node:http"
import { setTimeout as sleep } from "node:timers/promises"

const LARGE_BODY_BYTES = 4 * 2 ** 20
/** A slow sender, or a slow call, keeps the next large body waiting no longer than this. */
const MAX_TURN_MS = 5000

/**
 * Reads the body of the request that `response` answers. It gives undefined as soon as the body is known to be over
 * `limit`, and discards the rest, so that the client can read the refusal.
 */
export type BodyReader = (response: ServerResponse, limit: number) => Promise<Buffer | undefined>

/** Make one for each server: it holds the queue. */
export const makeBodyReader = (): BodyReader => {
  let queue: Promise<void> = Promise.resolve()

  /** Leaves the rest of the body with its sender until the large ones before it have been answered. */
  const waitForTurn = (response: ServerResponse): void => {
    response.req.pause()
    const answered = new Promise<void>((resolve) => response.once("close", resolve))
    queue = queue.then(() => {
      response.req.resume()
      return Promise.race([answered, sleep(MAX_TURN_MS, undefined, { ref: false })])
    })
  }

  return (response, limit) =>
    new Promise((resolve, reject) => {
      const request = response.req
      const declared = Number(request.headers["content-length"] ?? 0)
      if (declared > limit) return resolve(undefined)
      const chunks: Array<Buffer> = []
      let size = 0
      let isQueued = false
      request.on("data", (chunk: Buffer) => {
        size += chunk.length
        if (!isQueued && Math.max(size, declared) > LARGE_BODY_BYTES) {
          isQueued = true
          waitForTurn(response)
        }
        if (size <= limit) return void chunks.push(chunk)
        chunks.length = 0
        resolve(undefined)
      })
      request.on("end", () => resolve(Buffer.concat(chunks.splice(0))))
      request.on("error", reject)
    })
}
