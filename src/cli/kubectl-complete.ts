// kubectl completes `kubectl stowage …` by running `kubectl_complete-stowage` with the words typed so far.
process.argv.splice(2, 0, "complete", "--");
await import("./main.js");

export {};
