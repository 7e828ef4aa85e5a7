export * from "./library.ts"
export * from "./scratch.ts"
export * from "./waiting.ts"
export * from "./installing.ts"
