import { setUp } from "./toolchain.js"

setUp()
