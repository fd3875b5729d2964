export const code = (source: string | string[], outputs: unknown[] = [], more = {}) => ({
  cell_type: "code",
  execution_count: outputs.length > 0 ? 1 : null,
  metadata: {},
  outputs,
  source,
  ...more,
})

export const markdown = (source: string | string[], more = {}) => ({
  cell_type: "markdown",
  metadata: {},
  source,
  ...more,
})

export const stream = (text: string | string[], name = "stdout") => ({ name, output_type: "stream", text })

export const display = (data: object) => ({ data, metadata: {}, output_type: "display_data" })

export const failure = (ename: string, evalue: string, traceback: string[]) => ({
  ename,
  evalue,
  output_type: "error",
  traceback,
})

/** As Jupyter writes it. */
export const notebook = (cells: unknown[], minor = 4, metadata = {}) =>
  `${JSON.stringify({ cells, metadata, nbformat: 4, nbformat_minor: minor }, null, 1)}\n`

/** The rows of a page of view, without their numbers. */
export const rows = (page: string) =>
  page
    .split("\n")
    .filter((row) => /^\d+\|/.test(row))
    .map((row) => row.slice(row.indexOf("|") + 1))
