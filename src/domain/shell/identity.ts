/** What a later server needs to find a command's processes and output, and to tell them from others with the same ids. */
export interface ProcessIdentity {
  /** The boot and the PID namespace, within which ids and start times have a meaning. Empty if the system does not tell. */
  readonly space: string
  /** A `NAME=value` entry of the shell's environment. */
  readonly marker: string
  /** The named pipe of its output. A terminal has none. */
  readonly pipe?: string | undefined
  /** The shell, once it has started. */
  readonly leader?: { readonly pid: number; readonly startTime: string } | undefined
}
