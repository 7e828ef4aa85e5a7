export * from "./lease-watch.ts"
export * from "./reconcile.ts"
