/** Node words a system error as `CODE: reason, call 'path'`. This gives the reason alone, or else the whole message. */
export const plainReason = (message: string): string => /\bE[A-Z]+: ([^,]+),/.exec(message)?.[1] ?? message
