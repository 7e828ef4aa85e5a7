export * from "@omo-dag/temporal/testing"
