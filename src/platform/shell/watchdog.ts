/** A small `sh` that sleeps until this process ends, even by KILL, and then runs a command. */
import { spawn } from "node:child_process"
import type { Socket } from "node:net"

// Only built-in commands, so it needs no PATH. `read` fails at the end of its input, which closes when this process ends.
const SCRIPT = `trap '' HUP INT TERM
last=
while read -r line; do last=$line; done
[ -z "$last" ] || exec "$@" "$last"`

export class Watchdog {
  readonly #command: ReadonlyArray<string>
  #input: Socket | undefined

  constructor(command: ReadonlyArray<string>) {
    this.#command = command
  }

  /** Sets the command's last argument, which is one line. While that is empty, the command will not run. */
  arm(argument: string): void {
    if (argument !== "" && !this.#input?.writable) this.#input = this.#start()
    this.#input?.write(`${argument}\n`)
  }

  close(): void {
    this.#input?.end()
  }

  /** Its own session keeps it from a signal to this process's group. If it cannot start, the next `arm` tries again. */
  #start(): Socket | undefined {
    const child = spawn("/bin/sh", ["-c", SCRIPT, "bezalel-watchdog", ...this.#command], {
      cwd: "/",
      detached: true,
      stdio: ["pipe", "ignore", "ignore"],
    })
    child.on("error", () => {}).unref()
    return (child.stdin as Socket | undefined)?.on("error", () => {}).unref()
  }
}
