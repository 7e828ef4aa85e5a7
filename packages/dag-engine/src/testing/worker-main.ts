// A worker made with the library, for tests: worker-main ADDRESS QUEUE.
import { openEngine } from "../index.ts"

const [temporal, queue] = process.argv.slice(2)
const worker = await (await openEngine()).worker({ temporal, queue })
await worker.done()
