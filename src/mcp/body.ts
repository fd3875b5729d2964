/** Reads request bodies. A body takes several times its size in memory until it is answered, so large ones queue. */
import type { ServerResponse } from "node:http"
import { setTimeout as sleep } from "node:timers/promises"
import { sendJson } from "./http-server.ts"
import { UploadRoom } from "./upload-room.ts"

const LARGE_BODY_BYTES = 4 * 2 ** 20

export interface BodyLimits {
  /** For the bodies that are arriving, or waiting for their turn. */
  readonly heldBytes: number
  /** How often the speed of uploads is checked, while one waits for room. */
  readonly tickMs: number
  /** A slow call keeps the next large body waiting no longer than this. */
  readonly turnMs: number
}

export const BODY_LIMITS: BodyLimits = { heldBytes: 64 * 2 ** 20, tickMs: 100, turnMs: 5000 }

const TOO_SLOW = {
  error: "the body arrived too slowly while others waited for memory. Nothing was run: send it again.",
}

/**
 * Reads the body of the request that `response` answers. It gives undefined as soon as the body is known to be over
 * `limit`, and discards the rest, so that the client can read the refusal. It rejects once the connection has closed.
 */
export type BodyReader = (response: ServerResponse, limit: number) => Promise<Buffer | undefined>

/** Make one for each server: it holds the queue. */
export const makeBodyReader = ({ heldBytes, tickMs, turnMs }: BodyLimits = BODY_LIMITS): BodyReader => {
  const room = new UploadRoom(heldBytes, tickMs)
  let queue: Promise<void> = Promise.resolve()

  /** Only a whole body takes a turn, so a slow sender never has one. */
  const inTurn = (response: ServerResponse, start: () => void): void => {
    const answered = new Promise<void>((resolve) => response.once("close", resolve))
    queue = queue.then(() => {
      start()
      return Promise.race([answered, sleep(turnMs, undefined, { ref: false })])
    })
  }

  return (response, limit) =>
    new Promise((resolve, reject) => {
      const request = response.req
      if (Number(request.headers["content-length"] ?? 0) > limit) return resolve(undefined)
      const chunks: Array<Buffer> = []
      let size = 0

      const takeChunks = (): Array<Buffer> => {
        request.off("data", onData).off("end", onEnd)
        room.leave(upload)
        return chunks.splice(0)
      }
      const fail = (error: Error): void => {
        takeChunks()
        reject(error)
      }
      const upload = room.enter(request, () => {
        takeChunks()
        request.socket.once("close", () => reject(new Error(TOO_SLOW.error)))
        sendJson(response, 408, TOO_SLOW, { connection: "close" })
      })
      const onData = (chunk: Buffer): void => {
        size += chunk.length
        chunks.push(chunk)
        room.received(upload, size)
        if (size <= limit) return
        takeChunks()
        request.resume()
        resolve(undefined)
      }
      const onEnd = (): void => {
        const handOver = (): void => resolve(Buffer.concat(takeChunks()))
        if (size > LARGE_BODY_BYTES) {
          room.completed(upload)
          response.once("close", () => fail(new Error("the connection closed while the body waited for its turn")))
          inTurn(response, handOver)
        } else handOver()
      }
      request.on("data", onData).on("end", onEnd).on("error", fail)
    })
}
