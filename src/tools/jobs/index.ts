/** The tools for commands that outlive their call. */
import { jobInput } from "./job-input.ts"
import { jobKill } from "./job-kill.ts"
import { jobList } from "./job-list.ts"
import { jobOutput } from "./job-output.ts"

export const jobTools = [jobOutput, jobKill, jobList, jobInput]
