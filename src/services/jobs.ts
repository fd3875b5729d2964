/** The contract for jobs: commands whose output can be read, and which may outlive the call that started them. */
import * as Context from "effect/Context"
import * as Data from "effect/Data"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Budget } from "../domain/budget/budget.ts"
import { excerpt } from "../domain/text/clip.ts"
import type { CannotStart, ExitStatus, ShellProcess } from "./shell.ts"

export class JobNotFound extends Data.TaggedError("JobNotFound")<{ readonly id: string }> {
  override get message(): string {
    return `job not found: ${excerpt(this.id, 60)}. It may have expired, or belong to another server; job_list shows what is here.`
  }
}

/** `count` is given when so many commands have become jobs that none can start, even in the foreground. */
export class TooManyJobs extends Data.TaggedError("TooManyJobs")<{ readonly limit: number; readonly count?: number }> {
  override get message(): string {
    return this.count === undefined
      ? `the maximum number of background jobs (${this.limit}) is running, so the command was not started. End one with job_kill, or run this in the foreground.`
      : `${this.count} jobs are still running, so no command can start. See them with job_list, and end some with job_kill.`
  }
}

/** A place in a job's output. Cursor 0 is the start. */
export type Cursor = number

export type WaitResult = "matched" | "ended" | "too slow"

/** Cleaned output. Reading consumes nothing. */
export interface JobOutput {
  readonly has: (cursor: Cursor) => boolean
  /** The end of the output so far. */
  readonly cursor: () => Cursor
  /** What follows the cursor, or if that does not fit, its two ends and where to find the rest. */
  readonly read: (from: Cursor, budget: Budget) => string
  readonly lastLine: () => string
  /** Waits until the output after the cursor matches. `echo` is skipped where the output starts with it. */
  readonly find: (pattern: RegExp, from: Cursor, echo?: string) => Effect.Effect<WaitResult>
  /** Waits for the first output after this call, or for its end. */
  readonly nextChange: () => Effect.Effect<void>
}

export interface JobRequest {
  readonly command: string
  readonly description?: string | undefined
  readonly cwd: string
  readonly tty: boolean
  /** Takes a slot from the start, and is refused if there is none. */
  readonly background: boolean
  /** Seconds until it is killed. */
  readonly timeout?: number | undefined
}

/** All that is known of a job, as plain data. */
export interface JobRecord {
  readonly id: string
  /** A very long command is cut. */
  readonly request: JobRequest
  readonly startedAt: number
  /** The shell, or something that it started, still runs. */
  readonly running: boolean
  /** Unknown if the shell outlived the server that started it. */
  readonly exit?: ExitStatus
  /** "server stopped": a clean stop ended it. "died": it ran when its server was killed, and the next did not find it. */
  readonly stopped?: "killed" | "timed out" | "server stopped" | "died"
  /** Processes that outlived a kill. */
  readonly unkillable?: ReadonlyArray<number>
}

/** A job's record, with its output and its live process. */
export interface Job {
  /** As it is now. */
  readonly record: () => JobRecord
  readonly output: JobOutput
  /** Waits for the shell's exit. */
  readonly exited: Effect.Effect<void>
  /** Waits until nothing of the job runs. */
  readonly ended: Effect.Effect<void>
  /** Ends the job, and waits for that. */
  readonly kill: Effect.Effect<void>
  readonly type: ShellProcess["type"]
}

export class JobRegistry extends Context.Tag("bezalel/JobRegistry")<
  JobRegistry,
  {
    /** Runs a command. Closing the scope kills it, unless `keep` has handed it to the registry by then. */
    readonly start: (request: JobRequest) => Effect.Effect<Job, CannotStart | TooManyJobs, Scope.Scope>
    /** Lets the job outlive its scope. This works even with no slot free, since ending the job could lose its work. */
    readonly keep: (job: Job) => Effect.Effect<void>
    readonly get: (id: string) => Effect.Effect<Job, JobNotFound>
    /**
     * The latest command that a call with this `Call.keyId` started, also before a restart. From then on it is listed,
     * so its id works. Undefined does not prove that none ran: its record may have expired, or the disk was full.
     */
    readonly findByKey: (keyId: string) => Effect.Effect<Job | undefined>
    /** Oldest first. */
    readonly list: Effect.Effect<ReadonlyArray<Job>>
  }
>() {}
