// Checks of what users install. They need a registry or a built binary, so .ci/run starts them and `npm test` does not.
import { defineConfig } from "vitest/config"

export default defineConfig({
  test: {
    include: ["test/shipped/*.check.ts"],
    // Packing rebuilds dist, which the other checks run.
    fileParallelism: false,
    testTimeout: 120_000,
    hookTimeout: 600_000,
  },
})
