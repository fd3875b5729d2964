import { availableParallelism } from "node:os"
import { defineConfig } from "vitest/config"

// Most tests wait for other processes, so there is more work to overlap than there are cores.
const workers = availableParallelism() + 1

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    // With a lower minimum, the pool may end an idle worker just as it gets a file, which fails the run.
    minWorkers: workers,
    maxWorkers: workers,
    // A process for each file would load Effect and the server again for each.
    isolate: false,
    testTimeout: 60_000,
    hookTimeout: 60_000,
    coverage: { include: ["src/**/*.ts"], reporter: ["text", "html"], skipFull: true },
  },
})
