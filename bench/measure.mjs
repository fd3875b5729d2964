// Timing, and the printing of tables.

/** A subject stops taking turns in a row once it has used this much time on at least three. */
const BUDGET_MS = 6000

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1]
export const figure = (value) => (Number.isFinite(value) ? String(Number(value.toPrecision(3))) : (value ?? ""))
export const print = (cells) => console.log(`| ${cells.join(" | ")} |`)

/** The subjects take turns in blocks, so that noise falls on all alike. The first block warms up and is not counted. */
export const measure = async (runs, contenders) => {
  const block = Math.ceil(runs / 10)
  const entries = Object.entries(contenders).map(([name, run]) => ({ name, run, times: [], spent: 0 }))
  for (let round = -3; round * block < runs; round++) {
    for (const entry of entries) {
      for (
        let i = 0;
        i < block && !entry.failed && (entry.spent < BUDGET_MS || (round >= 0 && entry.times.length < 3));
        i++
      ) {
        const start = performance.now()
        try {
          await entry.run()
        } catch (error) {
          if (entry.name !== "peer" && entry.name !== "filesystem") throw error
          entry.failed = error.code === "ERR_ASSERTION" ? "wrong" : "-"
          entry.wrongMs = performance.now() - start
        }
        entry.spent += performance.now() - start
        if (round >= 0) entry.times.push(performance.now() - start)
      }
    }
  }
  return Object.fromEntries(
    entries.map(({ name, times, failed, wrongMs }) => [
      name,
      failed === "wrong" ? `wrong, in ${figure(wrongMs)}` : (failed ?? median(times)),
    ]),
  )
}
