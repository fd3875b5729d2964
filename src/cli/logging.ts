/** Logs: one line each, on stderr, since stdout may carry the protocol. */
import * as Cause from "effect/Cause"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import * as LogLevel from "effect/LogLevel"
import { isRecord } from "../domain/schema/json.ts"
import * as Param from "../domain/schema/param.ts"

const LEVELS = { debug: LogLevel.Debug, info: LogLevel.Info, warn: LogLevel.Warning, error: LogLevel.Error }

export const logFields = {
  "log-level": Param.choice(
    ["debug", "info", "warn", "error"],
    "The least level that is logged: debug, info (default), warn or error",
  ),
  "log-format": Param.choice(["text", "json"], "The form of log lines: text (default) or json"),
}

export type LogSettings = Partial<Param.Args<typeof logFields>>

/** A plain object among the logged values gives the line's fields; the other values make its message. */
const logger = (format: "text" | "json"): Logger.Logger<unknown, void> =>
  Logger.make(({ date, logLevel, message, cause, annotations }) => {
    const parts = [message].flat()
    const isFields = (part: unknown): boolean => isRecord(part) && !(part instanceof Error)
    const fields: Record<string, unknown> = Object.assign(Object.fromEntries(annotations), ...parts.filter(isFields))
    if (!Cause.isEmpty(cause)) fields.cause = Cause.pretty(cause)
    const time = date.toISOString()
    const msg = parts.filter((part) => !isFields(part)).join(" ")
    const pairs = Object.entries(fields).map(([key, value]) => ` ${key}=${JSON.stringify(value)}`)
    const line =
      format === "json"
        ? JSON.stringify({ time, level: logLevel.label.toLowerCase(), msg, ...fields })
        : `${time} ${logLevel.label} ${msg}${pairs.join("")}`
    process.stderr.write(`${line}\n`)
  })

export const loggingLayer = (settings: LogSettings): Layer.Layer<never> =>
  Layer.merge(
    Logger.replace(Logger.defaultLogger, logger(settings["log-format"] ?? "text")),
    Logger.minimumLogLevel(LEVELS[settings["log-level"] ?? "info"]),
  )
