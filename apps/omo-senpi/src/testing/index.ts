export * from "./host-project.ts"
export * from "./pi-host.ts"
