/** Opens pseudo-terminals, through the two native modules that it takes. */
import type { Socket } from "node:net"
import type { IPty, IPtyForkOptions } from "@lydell/node-pty"

/** With the two fields that node-pty has but does not declare. */
export interface Terminal extends IPty {
  readonly fd: number
  readonly _socket: Socket
}

export type OpenTerminal = (program: string, args: ReadonlyArray<string>, options: IPtyForkOptions) => Terminal

const F_SETFD = 2
const FD_CLOEXEC = 1

/**
 * node-pty leaves a terminal's descriptor open across exec, and Node has no call to change that. Every program started
 * later could then type into the terminal, and would keep it allocated. On macOS, Node passes on no such descriptor.
 */
const loadCloseOnExec = async (): Promise<(fd: number) => void> => {
  if (process.platform === "darwin") return () => {}
  const { default: koffi } = await import("koffi")
  const fcntl = koffi.load(null).func("int fcntl(int, int, ...)")
  return (fd) => fcntl(fd, F_SETFD, "int", FD_CLOEXEC)
}

export const loadTerminals = async (): Promise<OpenTerminal> => {
  const [{ spawn }, closeOnExec] = await Promise.all([import("@lydell/node-pty"), loadCloseOnExec()])
  return (program, args, options) => {
    // No other program can start between these two steps.
    const terminal = spawn(program, [...args], options) as Terminal
    closeOnExec(terminal.fd)
    return terminal
  }
}
