// Node modules that are costly to `import`. Importing one evaluates all its lazy exports: for `node:http`
// on Node 22 and later that is a whole `fetch` implementation, about 9 MB in every plugin.

import { createRequire } from "node:module";

const require = createRequire(import.meta.url);

export const fs: typeof import("node:fs") = require("node:fs");
export const http: typeof import("node:http") = require("node:http");
