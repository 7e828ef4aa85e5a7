import { ROOT, setUp } from "./toolchain.js"

setUp(ROOT)
