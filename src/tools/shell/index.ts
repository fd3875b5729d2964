import { bash } from "./bash.ts"
import { jobInput } from "./job-input.ts"
import { jobKill } from "./job-kill.ts"
import { jobList } from "./job-list.ts"
import { jobOutput } from "./job-output.ts"

export const shellTools = [bash, jobOutput, jobKill, jobList, jobInput]
