import { availableParallelism } from "node:os"
import { defineConfig } from "vitest/config"

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    // Most tests wait for other processes, so there is more work to overlap than there are cores.
    maxWorkers: availableParallelism() + 1,
    // A process for each file would load Effect and the server again for each.
    isolate: false,
    testTimeout: 60_000,
    hookTimeout: 60_000,
    coverage: { include: ["src/**/*.ts"], reporter: ["text", "html"], skipFull: true },
  },
})
