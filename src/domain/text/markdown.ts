/** Pieces that the public pages are written with. */

export const fence = (language: string, code: string): string => `\`\`\`${language}\n${code}\n\`\`\``

export const json = (value: unknown): string => fence("json", JSON.stringify(value, null, 2))

/** One word for a POSIX shell, whatever the text holds. */
export const shellWord = (text: string): string =>
  /^[\w:/.@%+=-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`
