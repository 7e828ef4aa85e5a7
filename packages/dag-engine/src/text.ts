// Text for people, as the command line and the hosts both show it. Colour is theirs to add.
export { gist, oneLine, plainText, splitWords } from "@omo-dag/core"
export { dagCommand, needsOf, raiseBudget } from "./explaining/needs.ts"
export * from "./text/causes.ts"
export * from "./text/figures.ts"
export * from "./text/layout.ts"
export * from "./text/phrases.ts"
export * from "./text/states.ts"
export * from "./text/steps.ts"
