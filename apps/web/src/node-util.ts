// Stands in for node:util, of which the engine's wording needs this much.
export { default as stripVTControlCharacters } from "strip-ansi"
